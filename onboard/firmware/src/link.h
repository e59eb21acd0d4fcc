/* The Wi-Fi link: its set-up, its client, and the vehicle's console. */
#pragma once

#include "platform.h"

enum wifi_role { WIFI_JOIN = 0, WIFI_ACCESS_POINT = 1, WIFI_LEFT_TO_THE_VEHICLE };

/* Defined in settings.c, which the export writes. */
struct settings {
    enum wifi_role wifi_role;
    const char *network, *password;
    bool images; /* unless a client asks otherwise */
};

extern const struct settings settings;

/* A number of its own for each client, or 0 while there is none. */
uint32_t link_client(void);
bool link_wants_images(void);

/* Any task may report a fault. It is repeated on the console, since nobody may be listening yet. */
void link_report(const char *fault);

/* For the sending task, between frames. */
void link_attend(void);

void link_receive(enum node source, enum channel channel, const uint8_t *payload, uint32_t bytes);
