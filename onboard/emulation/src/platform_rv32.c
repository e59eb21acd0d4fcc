/* The cluster's half of the platform, on the emulated chip. */
#include <stddef.h>

#include "devices.h"

#define DEVICES ((volatile uint32_t *)DEVICES_START)

uintptr_t run_step(int32_t step);

__attribute__((used)) void run_and_exit(void)
{
    DEVICES[DEVICE_EXIT] = run_step(DEVICES[DEVICE_STEP]);
    for (;;)
        ;
}

/* Where a core that has just been reset begins. */
__attribute__((naked, aligned(256))) void _start(void)
{
    __asm__ volatile("li sp, %0; j run_and_exit" ::"i"(STACK_TOP(0)));
}

uint32_t platform_core(void)
{
    return DEVICES[DEVICE_CORE];
}

void platform_fork(void (*work)(void *), void *argument)
{
    if (DEVICES[DEVICE_ALONE]) {
        for (int core = CLUSTER_CORES - 1; core >= 0; core--) {
            DEVICES[DEVICE_CORE] = core;
            work(argument);
        }
        return;
    }
    DEVICES[DEVICE_ARGUMENT] = (uint32_t)argument;
    DEVICES[DEVICE_FORK] = (uint32_t)work;
    work(argument);
    DEVICES[DEVICE_JOIN] = 1;
}

void platform_dma_to_l1(uint32_t slot, void *to, const void *from, uint32_t bytes)
{
    DEVICES[DEVICE_DMA_TO] = (uint32_t)to;
    DEVICES[DEVICE_DMA_FROM] = (uint32_t)from;
    DEVICES[DEVICE_DMA_BYTES] = bytes;
    DEVICES[DEVICE_DMA_START] = slot;
}

void platform_dma_to_l2(uint32_t slot, void *to, const void *from, uint32_t bytes)
{
    platform_dma_to_l1(slot, to, from, bytes);
}

void platform_dma_wait(uint32_t slot)
{
    DEVICES[DEVICE_DMA_WAIT] = slot;
}

/* Memory is given out from the top, so that an overrun leaves the chip's memory and is caught. */
static void *take(uint32_t bytes, uint32_t *top, uint32_t bottom)
{
    return *top - bottom < bytes ? NULL : (void *)(*top -= bytes);
}

void *platform_take_l1(uint32_t bytes)
{
    static uint32_t top = L1_START + L1_BYTES;
    return take(bytes, &top, STACK_TOP(CLUSTER_CORES - 1));
}

void *platform_take_l2(uint32_t bytes)
{
    extern char image_end[];
    static uint32_t top = L2_START + L2_BYTES;
    return take(bytes, &top, (uint32_t)image_end);
}

/* The compiler calls these for large structures. On the deck they come with the SDK. */
void *memset(void *to, int byte, size_t bytes)
{
    while (bytes--)
        ((volatile uint8_t *)to)[bytes] = byte;
    return to;
}

void *memcpy(void *to, const void *from, size_t bytes)
{
    while (bytes--)
        ((volatile uint8_t *)to)[bytes] = ((const uint8_t *)from)[bytes];
    return to;
}
