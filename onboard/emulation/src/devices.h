/* The emulated cluster's memory map. One block of registers stands in for the SDK's drivers. */
#pragma once

#include "platform.h"

#define L1_START 0x10000000u
#define L1_BYTES 0x10000u
#define L2_START 0x1C000000u
#define L2_BYTES 0x80000u
#define DEVICES_START 0x1A000000u

/* The stacks fill the bottom of L1, core 0's first. */
#define STACK_TOP(core) (L1_START + MASTER_STACK_BYTES + (core) * WORKER_STACK_BYTES)

enum device {
    DEVICE_STEP,  /* what to run */
    DEVICE_EXIT,  /* takes the answer, and ends the run */
    DEVICE_ALONE, /* set when one core does every core's share */
    DEVICE_CORE,
    DEVICE_ARGUMENT,
    DEVICE_FORK, /* takes a function, and starts the other cores on it */
    DEVICE_JOIN, /* a write waits for them */
    DEVICE_DMA_TO,
    DEVICE_DMA_FROM,
    DEVICE_DMA_BYTES,
    DEVICE_DMA_START, /* takes a slot */
    DEVICE_DMA_WAIT,  /* takes a slot */
    DEVICE_COUNT
};
