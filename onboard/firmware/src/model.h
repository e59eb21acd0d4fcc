/* How the compiler describes the networks. It writes model.c, which defines `model`.
 * Tensors are unsigned bytes, row by row and pixel by pixel, at fixed offsets in one arena in L2.
 */
#pragma once

#include <stdint.h>

#define MAX_SOURCES 8
#define MAX_BOXES 32

#define IN_FRAME (-1)    /* as an arena offset: the camera's frame */
#define NO_TABLE (-1)    /* as a table's offset */
#define LEVEL_TABLE (-2) /* as a table's offset: the table that evens out this frame's exposure */

/* Some channels of a tensor. Slices, joins, upsampling and byte-wise functions are no layers of their own:
 * they happen as a layer gathers its sources.
 */
struct source {
    int32_t arena_offset;
    uint32_t row_bytes, pixel_bytes;
    uint32_t first_byte, bytes;
    uint32_t upsampling_shift;
    int32_t table_at; /* in scratch memory, like every "_at" */
    uint32_t fetched_at;
};

struct window {
    int32_t rows, columns, row_step, column_step, top_pad, left_pad;
};

struct shape {
    int32_t rows, columns, pixel_bytes;
};

enum pooling { NO_POOLING, MAX_POOLING, MEAN_POOLING };

/* Gather, then convolve, then pool, for one tile of output rows at a time. Either of the last two may be
 * absent. */
struct layer {
    struct shape input, convolved, output;
    struct window conv, pool;
    uint32_t filter_groups, window_row_words, padding_word;
    uint32_t pooling;
    int32_t mean_multiplier, mean_zero, mean_offset; /* (sum - zero) * multiplier >> 24, rounded, + offset */
    int32_t tile_rows;
    uint32_t constants_offset,
        constants_bytes; /* filters, then tables: copied to the start of scratch memory */
    uint32_t output_offset;
    uint32_t gathered_row_bytes, gathered_at, window_offsets_at, convolved_at, output_at[2];
    uint32_t source_count;
    struct source sources[MAX_SOURCES];
};

/* A network's output, with the probability that each byte stands for, out of 65535. */
struct logits {
    uint32_t arena_offset, pixel_bytes;
    const uint16_t *sigmoid;
};

/* One scale of the detector. Lengths are in sixteenths of a pixel, here and in boxes. */
struct head {
    struct logits shapes, scores;
    uint32_t least_score_byte;
    uint32_t rows, columns, stride, anchor_count;
    const uint16_t *anchors; /* width and height of each */
};

struct model {
    uint32_t frame_rows, frame_columns, darkest_mean;
    uint32_t arena_bytes, scratch_bytes;
    const uint32_t *constants;
    const struct layer *layers;
    uint32_t classifier_layers, layer_count; /* the detector's follow the classifier's */

    struct logits gate;
    uint32_t gate_classes, least_gate_byte;

    const struct head *heads;
    uint32_t head_count, box_classes, max_boxes;
    uint32_t max_overlap, max_contained; /* out of 65536 */
};

extern const struct model model;
