/* The DMA of both emulations. It moves data at the last moment that the chip allows, when the transfer is
 * waited for, and spoils the destination until then. So a missing wait gives wrong results here too.
 */
#pragma once

#include "platform.h"

#define SPOILED 0xA5

static struct transfer {
    void *to;
    const void *from;
    uint32_t bytes;
} transfers[DMA_SLOTS];

/* Both return NULL, or the rule that was broken. */
static const char *start_transfer(uint32_t slot, void *to, const void *from, uint32_t bytes)
{
    if (slot >= DMA_SLOTS || transfers[slot].bytes)
        return "a DMA slot was reused before its transfer was waited for";
    if (!to || !from || bytes == 0 || bytes > DMA_MAX_BYTES)
        return "a DMA transfer was empty, too long or out of bounds";
    transfers[slot].to = __builtin_memset(to, SPOILED, bytes);
    transfers[slot].from = from;
    transfers[slot].bytes = bytes;
    return 0;
}

static const char *finish_transfer(uint32_t slot)
{
    if (slot >= DMA_SLOTS || !transfers[slot].bytes)
        return "a DMA slot was waited for without a transfer";
    __builtin_memcpy(transfers[slot].to, transfers[slot].from, transfers[slot].bytes);
    transfers[slot].bytes = 0;
    return 0;
}
