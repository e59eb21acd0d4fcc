/* The inner loops. kernels_reference.c defines what they do, and kernels_simd.S does the same faster.
 * Every count is at least 1. kernels_simd.S reads the jobs' fields by position: keep the two in step.
 */
#pragma once

#include <stdint.h>

/* A convolution advances in blocks of four pixels by four filters. */
#define BLOCK 4

/* An output is (clamp(sum, 0, ceiling) * multiplier + remainder) >> (24 + fine_bits). The sum starts from a
 * bias that holds both zero points. The multiplier is coarse << fine_bits | fine, and the compiler chooses
 * the parts so that neither product wraps: two 32-bit products are quicker than one of 64.
 */
struct rescale {
    int32_t ceiling;
    uint32_t fine, remainder, fine_bits, coarse;
};

/* Four filters are stored as: their biases; each word of the window, filter by filter; their rescales. */
#define FILTER_GROUP_BYTES(window_words) (BLOCK * (4 + 4 * (window_words) + sizeof(struct rescale)))

struct conv_job {
    const uint8_t *input;
    const uint16_t *window_offsets; /* where each pixel's window starts in the input */
    const void *filter_group;
    uint8_t *output;
    uint32_t blocks;
    uint32_t window_rows;
    uint32_t window_row_words;
    uint32_t input_row_bytes;
    uint32_t output_pixel_bytes;
};

/* Moves `words` words of each pixel. Without a table, both sides are word-aligned. */
struct copy_job {
    uint8_t *to;
    const uint8_t *from;
    uint32_t pixels;
    uint32_t words;
    uint32_t to_pixel_bytes;
    uint32_t from_pixel_bytes;
};

void kernel_conv(const struct conv_job *job);
void kernel_copy(const struct copy_job *job);
void kernel_copy_through_table(const struct copy_job *job, const uint8_t *table);
void kernel_fill(void *to, uint32_t words, uint32_t word);
uint32_t kernel_sum(const void *from, uint32_t words);

/* Each channel's largest value in a window. A pixel is a whole number of words. */
void kernel_max(uint8_t *to, const uint8_t *from, uint32_t rows, uint32_t columns, uint32_t row_bytes,
                uint32_t pixel_bytes);
