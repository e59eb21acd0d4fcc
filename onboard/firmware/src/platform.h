/* All that the firmware needs of the chip. platform_gap8.c supplies it on the deck. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CLUSTER_CORES 8
#define MASTER_STACK_BYTES 1536
#define WORKER_STACK_BYTES 512

/* The chip has few transfer counters, and one transfer moves less than 32 KiB. */
#define DMA_SLOTS 8
#define DMA_MAX_BYTES 32764

#define PACKET_MAX_BYTES 1020

/* CPX's numbers. */
enum node { NODE_STM32 = 1, NODE_ESP32 = 2, NODE_HOST = 3, NODE_GAP8 = 4 };
enum channel { CHANNEL_CONSOLE = 2, CHANNEL_WIFI = 4, CHANNEL_APP = 5 };

/* On the cluster. Only core 0 forks or moves data. Each transfer is waited for exactly once. */
uint32_t platform_core(void);
void platform_fork(void (*work)(void *), void *argument);
void platform_dma_to_l1(uint32_t slot, void *l1, const void *l2, uint32_t bytes);
void platform_dma_to_l2(uint32_t slot, void *l2, const void *l1, uint32_t bytes);
void platform_dma_wait(uint32_t slot);

/* On the fabric controller. Memory is taken once, at the start, and is NULL if it has run out. */
void *platform_take_l1(uint32_t bytes);
void *platform_take_l2(uint32_t bytes);
bool platform_run_on_cluster(void (*entry)(void *), void *argument, uint32_t *cycles);
uint32_t platform_time_ms(void);
void platform_sleep_ms(uint32_t ms);

/* The sensor takes register writes only between start and stop. Without `pixels`, a start leaves the last
 * buffer as it is, queued or done.
 */
bool platform_camera_open(void);
void platform_camera_start(uint8_t *pixels, uint32_t bytes);
bool platform_camera_done(uint32_t *time_ms);
void platform_camera_stop(void);
void platform_camera_write(uint16_t address, uint8_t value);

/* Blocks for as long as the link is full. One task alone may call it. */
void platform_send(enum node destination, enum channel channel, const void *payload, uint32_t bytes);

/* Waits until the link's queue should be empty, so that the next packet leaves at once. */
void platform_drain(void);
