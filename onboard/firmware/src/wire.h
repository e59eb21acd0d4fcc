/* What goes to the client for one frame. onboard/protocol.py reads it. */
#pragma once

#include "camera.h"
#include "engine.h"

struct frame {
    uint8_t *pixels;
    struct capture capture;
    struct findings findings;
    uint32_t cycles;
};

/* Sends the frame's packet of this index, and says whether more follow. */
bool wire_send_packet(const struct frame *frame, bool with_image, uint32_t index);
