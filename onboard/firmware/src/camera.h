/* The Himax HM01B0, with our own exposure control. */
#pragma once

#include "platform.h"

struct capture {
    uint32_t number;
    uint32_t time_ms; /* when the middle row was exposed */
    uint32_t exposure_us, gain;
};

bool camera_open(void);

/* False while the sensor may still be sending the end of its last frame. */
bool camera_is_ready(void);

void camera_begin(uint8_t *pixels);

/* Stops and starts the sensor, and leaves the buffer queued. */
void camera_restart(void);

/* False until the frame has arrived. One that `is_torn` sets no exposure. */
bool camera_finish(const uint8_t *pixels, struct capture *capture, bool is_torn);
