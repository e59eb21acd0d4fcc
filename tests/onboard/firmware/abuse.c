/* Runs the app's tasks in a random order among malformed packets, and prints how many bytes it sent. */
#include <stdio.h>
#include <stdlib.h>

#include "app.h"
#include "link.h"

#define FRAMES 4

extern const char *host_fault;
extern uint32_t host_time_ms, host_outbox_bytes;
bool host_expose(const uint8_t *scene);

/* In a block of its own size, so that reading past its end is caught. */
static void receive_junk(void)
{
    static const uint8_t commands[] = {0x31, 0x32, 0xC8, 0xBC};
    uint32_t bytes = rand() % 2 ? rand() % 6 : rand() % (PACKET_MAX_BYTES + 1);
    uint8_t *payload = malloc(bytes);
    for (uint32_t at = 0; at < bytes; at++)
        payload[at] = at == 0 ? commands[rand() % 4] : rand() % 3 * 127;
    link_receive(rand() % 8, rand() % 8, payload, bytes);
    free(payload);
}

int main(void)
{
    static uint8_t scene[324 * 244];
    uint32_t sent_bytes = 0;
    host_time_ms = -3000; /* the clock wraps during the run */
    if (!app_open())
        return 1;
    for (int frame = 0; frame < FRAMES; frame++) {
        for (uint32_t at = 0; at < sizeof scene; at++)
            scene[at] = frame == 1 ? 0 : frame == 2 ? 255 : rand();
        link_receive(NODE_ESP32, CHANNEL_WIFI, (uint8_t[]){0x32, 1}, 2);
        app_capture_step();
        host_expose(scene);
        for (int step = 0; step < 20000; step++) {
            bool (*const tasks[])(void) = {app_capture_step, app_infer_step, app_send_step};
            tasks[rand() % 3]();
            if (frame % 2 || step > 1000)
                receive_junk();
            host_time_ms += step % 8 == 0;
            sent_bytes += host_outbox_bytes;
            host_outbox_bytes = 0;
        }
    }
    printf("%u\n", sent_bytes);
    return host_fault != NULL;
}
