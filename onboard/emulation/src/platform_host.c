/* The platform on a desktop. The caller plays the clock, the scene, the ESP32 and the scheduler.
 * The build defines FREE_L1_BYTES and FREE_L2_BYTES as what the chip would have left for this app.
 */
#include <stddef.h>

#include "transfers.h"

#define MAX_ALLOCATIONS 8
#define OUTBOX_BYTES (1 << 18)
#define FIRST_EXPOSURE_LINES 96

/* Read and written by the caller. */
const char *host_fault;
uint32_t host_time_ms;
uint8_t host_registers[1 << 16];
uint8_t host_outbox[OUTBOX_BYTES]; /* packets as they would be on TCP, whatever their destination */
uint32_t host_outbox_bytes;

static void note(const char *fault)
{
    if (!host_fault)
        host_fault = fault;
}

/* Each block is the C library's own, so that a sanitizer knows its edges. */
static void *allocations[MAX_ALLOCATIONS];
static uint32_t allocation_count, free_l1_bytes = FREE_L1_BYTES, free_l2_bytes = FREE_L2_BYTES;
static uintptr_t l1_start, l1_end;

static void *take(uint32_t bytes, uint32_t *free_bytes)
{
    if (bytes > *free_bytes || allocation_count == MAX_ALLOCATIONS)
        return NULL;
    *free_bytes -= bytes;
    void *block = allocations[allocation_count++] = __builtin_malloc(bytes);
    return block ? __builtin_memset(block, SPOILED, bytes) : NULL;
}

void *platform_take_l1(uint32_t bytes)
{
    void *block = take(bytes, &free_l1_bytes);
    l1_start = (uintptr_t)block;
    l1_end = l1_start + bytes;
    return block;
}

void *platform_take_l2(uint32_t bytes)
{
    return take(bytes, &free_l2_bytes);
}

void host_free_memory(void)
{
    while (allocation_count)
        __builtin_free(allocations[--allocation_count]);
}

static uint32_t core;

uint32_t platform_core(void)
{
    return core;
}

void platform_fork(void (*work)(void *), void *argument)
{
    for (core = 0; core < CLUSTER_CORES; core++)
        work(argument);
    core = 0;
}

static bool in_l1(const void *start, uint32_t bytes)
{
    return (uintptr_t)start >= l1_start && (uintptr_t)start + bytes <= l1_end;
}

void platform_dma_to_l1(uint32_t slot, void *l1, const void *l2, uint32_t bytes)
{
    note(start_transfer(slot, in_l1(l1, bytes) ? l1 : NULL, l2, bytes));
}

void platform_dma_to_l2(uint32_t slot, void *l2, const void *l1, uint32_t bytes)
{
    note(start_transfer(slot, l2, in_l1(l1, bytes) ? l1 : NULL, bytes));
}

void platform_dma_wait(uint32_t slot)
{
    note(finish_transfer(slot));
}

bool platform_run_on_cluster(void (*entry)(void *), void *argument, uint32_t *cycles)
{
    entry(argument);
    *cycles = 0; /* the host counts none */
    return true;
}

uint32_t platform_time_ms(void)
{
    return host_time_ms;
}

void platform_sleep_ms(uint32_t ms)
{
    host_time_ms += ms;
}

static struct {
    bool streaming, done;
    uint8_t *pixels;
    uint32_t bytes, end_ms;
} sensor;

bool platform_camera_open(void)
{
    return true;
}

void platform_camera_start(uint8_t *pixels, uint32_t bytes)
{
    sensor.streaming = true;
    if (!pixels)
        return;
    if (sensor.pixels && !sensor.done)
        note("a buffer was queued while another still was");
    sensor.done = false;
    sensor.pixels = pixels;
    sensor.bytes = bytes;
}

/* Ends the capture that is under way, if there is one. `scene` is what the first exposure would give. */
bool host_expose(const uint8_t *scene)
{
    uint32_t light = (host_registers[0x0202] << 8 | host_registers[0x0203]) << (host_registers[0x0205] >> 4);
    if (!sensor.streaming || !sensor.pixels || sensor.done)
        return false;
    for (uint32_t at = 0; at < sensor.bytes; at++) {
        uint32_t value = (scene[at] * light + FIRST_EXPOSURE_LINES / 2) / FIRST_EXPOSURE_LINES;
        sensor.pixels[at] = value > 255 ? 255 : value;
    }
    sensor.end_ms = host_time_ms;
    return sensor.done = true;
}

bool platform_camera_done(uint32_t *time_ms)
{
    *time_ms = sensor.end_ms;
    return sensor.done;
}

void platform_camera_stop(void)
{
    sensor.streaming = false;
}

void platform_camera_write(uint16_t address, uint8_t value)
{
    if (!sensor.streaming)
        note("a camera register was written in standby");
    host_registers[address] = value;
}

void platform_drain(void) {}

void platform_send(enum node destination, enum channel channel, const void *payload, uint32_t bytes)
{
    uint8_t prefix[] = {(bytes + 2) & 0xFF, (bytes + 2) >> 8, 0x40 | NODE_GAP8 << 3 | destination, channel};
    if (bytes > PACKET_MAX_BYTES || host_outbox_bytes + sizeof prefix + bytes > OUTBOX_BYTES) {
        note("a packet was too long, or the outbox was not emptied");
        return;
    }
    __builtin_memcpy(host_outbox + host_outbox_bytes, prefix, sizeof prefix);
    __builtin_memcpy(host_outbox + host_outbox_bytes + sizeof prefix, payload, bytes);
    host_outbox_bytes += sizeof prefix + bytes;
}
