/* The kernels in portable C. */
#include "kernels.h"

#define BLOCK_BYTES (4 * BLOCK)

static uint8_t rescaled(int32_t sum, const struct rescale *rescale)
{
    uint32_t clamped = sum < 0 ? 0 : sum > rescale->ceiling ? rescale->ceiling : sum;
    uint32_t carried = (clamped * rescale->fine + rescale->remainder) >> rescale->fine_bits;
    return (clamped * rescale->coarse + carried) >> 24;
}

static void convolve_pixel(const struct conv_job *job, const uint8_t *window, uint8_t *output)
{
    const int32_t *biases = job->filter_group;
    const int8_t *weights = (const int8_t *)(biases + BLOCK);
    /* One sum for each byte of each filter's word, a form that desktop compilers vectorise. */
    int32_t sums[BLOCK_BYTES] = {0};

    for (uint32_t row = 0; row < job->window_rows; row++) {
        const uint8_t *values = window + row * job->input_row_bytes;
        for (uint32_t word = 0; word < job->window_row_words; word++, values += 4, weights += BLOCK_BYTES)
            for (int lane = 0; lane < BLOCK_BYTES; lane++)
                sums[lane] += values[lane % 4] * weights[lane];
    }
    for (int filter = 0; filter < BLOCK; filter++) {
        const int32_t *part = sums + 4 * filter;
        int32_t sum = biases[filter] + part[0] + part[1] + part[2] + part[3];
        output[filter] = rescaled(sum, (const struct rescale *)weights + filter);
    }
}

void kernel_conv(const struct conv_job *job)
{
    for (uint32_t pixel = 0; pixel < BLOCK * job->blocks; pixel++)
        convolve_pixel(job, job->input + job->window_offsets[pixel],
                       job->output + pixel * job->output_pixel_bytes);
}

void kernel_copy(const struct copy_job *job)
{
    for (uint32_t pixel = 0; pixel < job->pixels; pixel++)
        __builtin_memcpy(job->to + pixel * job->to_pixel_bytes, job->from + pixel * job->from_pixel_bytes,
                         4 * job->words);
}

void kernel_copy_through_table(const struct copy_job *job, const uint8_t *table)
{
    for (uint32_t pixel = 0; pixel < job->pixels; pixel++) {
        uint8_t *to = job->to + pixel * job->to_pixel_bytes;
        const uint8_t *from = job->from + pixel * job->from_pixel_bytes;
        for (uint32_t left = 4 * job->words; left > 0; left--)
            *to++ = table[*from++];
    }
}

void kernel_fill(void *to, uint32_t words, uint32_t word)
{
    for (uint32_t index = 0; index < words; index++)
        ((uint32_t *)to)[index] = word;
}

uint32_t kernel_sum(const void *from, uint32_t words)
{
    uint32_t sum = 0;
    for (uint32_t index = 0; index < 4 * words; index++)
        sum += ((const uint8_t *)from)[index];
    return sum;
}

void kernel_max(uint8_t *to, const uint8_t *from, uint32_t rows, uint32_t columns, uint32_t row_bytes,
                uint32_t pixel_bytes)
{
    for (uint32_t channel = 0; channel < pixel_bytes; channel++) {
        uint8_t largest = 0;
        for (uint32_t row = 0; row < rows; row++)
            for (uint32_t column = 0; column < columns; column++) {
                uint8_t value = from[row * row_bytes + column * pixel_bytes + channel];
                largest = value > largest ? value : largest;
            }
        to[channel] = largest;
    }
}
