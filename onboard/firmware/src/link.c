#include "link.h"

enum {
    WIFI_SET_NETWORK = 0x10,
    WIFI_SET_PASSWORD = 0x11,
    WIFI_CONNECT = 0x20,
    WIFI_JOINED = 0x31,
    WIFI_CLIENT_STATUS = 0x32,
    APP_SET_MODE = 0xC8,
};

#define ESP32_BOOT_MS 2000
#define FAULT_REPEAT_MS 5000

/* Whole words, each written in one store, so the tasks need no lock. */
static volatile uint32_t client, images, joined_address;
static const char *volatile fault;

struct message {
    uint32_t bytes;
    uint8_t data[96];
};

static void append(struct message *message, const char *text)
{
    while (*text && message->bytes < sizeof message->data)
        message->data[message->bytes++] = *text++;
}

static void send_wifi_text(uint8_t command, const char *text)
{
    struct message message = {1, {command}};
    append(&message, text);
    platform_send(NODE_ESP32, CHANNEL_WIFI, message.data, message.bytes);
}

static void set_up_wifi(void)
{
    send_wifi_text(WIFI_SET_NETWORK, settings.network);
    send_wifi_text(WIFI_SET_PASSWORD, settings.password);
    platform_send(NODE_ESP32, CHANNEL_WIFI, (uint8_t[]){WIFI_CONNECT, settings.wifi_role}, 2);
}

static void print(const char *first, const char *second)
{
    struct message message = {0};
    append(&message, "crackfly: ");
    append(&message, first);
    append(&message, second);
    append(&message, "\n");
    /* The vehicle prints the payload as a string, so the zero after it goes too. */
    platform_send(NODE_STM32, CHANNEL_CONSOLE, message.data, message.bytes + 1);
}

static void print_address(uint32_t address)
{
    char text[16], *end = text;
    for (int part = 0; part < 4; part++, address >>= 8) {
        for (uint32_t place = 100; place > 0; place /= 10)
            if ((address & 0xFF) >= place || place == 1)
                *end++ = '0' + (address & 0xFF) / place % 10;
        *end++ = part < 3 ? '.' : '\0';
    }
    print("the deck is at ", text);
}

void link_attend(void)
{
    static bool started;
    static uint32_t printed_address, fault_printed_ms;
    uint32_t now_ms = platform_time_ms(), address = joined_address;
    const char *standing_fault = fault;

    if (!started && now_ms >= ESP32_BOOT_MS) {
        started = true;
        if (settings.wifi_role != WIFI_LEFT_TO_THE_VEHICLE)
            set_up_wifi();
    }
    if (address != printed_address) {
        printed_address = address;
        print_address(address);
    }
    if (standing_fault && now_ms - fault_printed_ms >= FAULT_REPEAT_MS) {
        fault_printed_ms = now_ms;
        print("no frames, because ", standing_fault);
    }
}

void link_receive(enum node source, enum channel channel, const uint8_t *payload, uint32_t bytes)
{
    static uint32_t clients_so_far;
    bool from_wifi = source == NODE_ESP32 && channel == CHANNEL_WIFI;

    if (from_wifi && bytes >= 2 && payload[0] == WIFI_CLIENT_STATUS) {
        images = settings.images;
        client = payload[1] ? ++clients_so_far : 0;
    } else if (from_wifi && bytes >= 5 && payload[0] == WIFI_JOINED) {
        joined_address = payload[1] | payload[2] << 8 | payload[3] << 16 | (uint32_t)payload[4] << 24;
    } else if (source == NODE_HOST && channel == CHANNEL_APP && bytes == 2 && payload[0] == APP_SET_MODE) {
        images = payload[1];
    }
}

uint32_t link_client(void)
{
    return client;
}

bool link_wants_images(void)
{
    return images;
}

void link_report(const char *new_fault)
{
    fault = new_fault;
}
