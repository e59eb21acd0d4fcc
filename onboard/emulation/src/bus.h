/* The memory and devices behind a core, for both our emulator and the Verilog. Python reads `machine`. */
#pragma once

#include <stddef.h>

#include "devices.h"
#include "transfers.h"

struct machine {
    const char *fault;
    uint64_t cycles;
    uint32_t answer;
    uint8_t l2[L2_BYTES], l1[L1_BYTES];
} machine;

static uint32_t devices[DEVICE_COUNT];
static bool running;

static void fail(const char *fault)
{
    if (fault && running) {
        machine.fault = fault;
        running = false;
    }
}

static inline uint8_t *memory_at(uint32_t address, uint32_t bytes)
{
    if (bytes <= L1_BYTES && address - L1_START <= L1_BYTES - bytes)
        return machine.l1 + (address - L1_START);
    if (bytes <= L2_BYTES && address - L2_START <= L2_BYTES - bytes)
        return machine.l2 + (address - L2_START);
    return NULL;
}

static inline bool is_device(uint32_t address)
{
    return address - DEVICES_START < sizeof devices;
}

static void write_device(uint32_t device, uint32_t value)
{
    uint32_t bytes = devices[DEVICE_DMA_BYTES];
    devices[device] = value;
    if (device == DEVICE_DMA_START)
        fail(start_transfer(value, memory_at(devices[DEVICE_DMA_TO], bytes),
                            memory_at(devices[DEVICE_DMA_FROM], bytes), bytes));
    if (device == DEVICE_DMA_WAIT)
        fail(finish_transfer(value));
    if (device == DEVICE_EXIT) {
        machine.answer = value;
        running = false;
    }
}

static void begin_run(int32_t step, bool alone)
{
    devices[DEVICE_STEP] = step;
    devices[DEVICE_ALONE] = alone;
    machine.fault = NULL;
    machine.cycles = 0;
    running = true;
}

/* Ends a run that has gone on for seconds of the chip's time. */
static inline void count_cycle(void)
{
    if (++machine.cycles > 1000000000)
        fail("the program never ended");
}
