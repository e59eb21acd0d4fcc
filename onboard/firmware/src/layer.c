/* Runs one layer, tile by tile, through L1.
 *
 * The DMA fetches a tile's source rows, and the cores gather them into one padded image. The next tile is
 * then fetched while this one is computed, and outputs leave from two buffers in turn. A window's rows are
 * contiguous in the gathered image, so convolution reads it in place and needs no im2col copy.
 */
#include "engine.h"
#include "kernels.h"

enum { SOURCE_SLOTS = 4, CONSTANTS_SLOT = SOURCE_SLOTS, OUTPUT_SLOTS };

struct rows {
    int32_t first, end;
};

/* One tile's rows at each step. Only `gathered` reaches into the padding. */
struct tile {
    struct rows output, convolved, gathered, input;
};

struct tile_job {
    const struct layer *layer;
    uint8_t *scratch, *levels, *output;
    struct tile tile;
};

static struct rows rows_under(struct rows rows, const struct window *window)
{
    return (struct rows){rows.first * window->row_step - window->top_pad,
                         (rows.end - 1) * window->row_step - window->top_pad + window->rows};
}

static struct rows clipped(struct rows rows, int32_t count)
{
    return (struct rows){greater(rows.first, 0), lesser(rows.end, count)};
}

static struct tile tile_from(const struct layer *layer, int32_t first_row)
{
    struct tile tile;
    tile.output = (struct rows){first_row, lesser(first_row + layer->tile_rows, layer->output.rows)};
    tile.convolved = clipped(rows_under(tile.output, &layer->pool), layer->convolved.rows);
    tile.gathered = rows_under(tile.convolved, &layer->conv);
    tile.input = clipped(tile.gathered, layer->input.rows);
    return tile;
}

static void start_fetching(const struct engine *engine, const struct tile_job *job, struct rows rows)
{
    for (uint32_t index = 0; index < job->layer->source_count; index++) {
        const struct source *source = &job->layer->sources[index];
        const uint8_t *tensor =
            source->arena_offset == IN_FRAME ? engine->frame : engine->arena + source->arena_offset;
        uint32_t first = rows.first >> source->upsampling_shift;
        uint32_t count = ((rows.end - 1) >> source->upsampling_shift) - first + 1;
        if (index >= SOURCE_SLOTS)
            platform_dma_wait(index % SOURCE_SLOTS);
        platform_dma_to_l1(index % SOURCE_SLOTS, job->scratch + source->fetched_at,
                           tensor + first * source->row_bytes, count * source->row_bytes);
    }
}

static void finish_fetching(const struct layer *layer)
{
    for (int32_t slot = 0; slot < lesser(layer->source_count, SOURCE_SLOTS); slot++)
        platform_dma_wait(slot);
}

static void list_windows_share(void *argument)
{
    const struct tile_job *job = argument;
    const struct layer *layer = job->layer;
    uint16_t *offsets = (uint16_t *)(job->scratch + layer->window_offsets_at);
    int32_t rows =
        lesser((layer->tile_rows - 1) * layer->pool.row_step + layer->pool.rows, layer->convolved.rows);
    int32_t columns = layer->convolved.columns, column = platform_core();
    uint32_t column_bytes = layer->conv.column_step * layer->input.pixel_bytes;

    for (int32_t row = 0; row < rows; row++, column -= columns) {
        uint32_t row_start = row * layer->conv.row_step * layer->gathered_row_bytes;
        for (; column < columns; column += CLUSTER_CORES)
            offsets[row * columns + column] = row_start + column * column_bytes;
    }
    if (column < BLOCK) /* the last block may overhang */
        offsets[rows * columns + column] = 0;
}

static void gather_source(const struct tile_job *job, const struct source *source, int32_t row, uint8_t *to)
{
    const struct shape *input = &job->layer->input;
    uint32_t shift = source->upsampling_shift;
    uint32_t fetched_row = (row >> shift) - (job->tile.input.first >> shift);
    struct copy_job copy = {
        .from = job->scratch + source->fetched_at + fetched_row * source->row_bytes + source->first_byte,
        .to_pixel_bytes = input->pixel_bytes << shift,
        .from_pixel_bytes = source->pixel_bytes,
    };
    bool contiguous = source->bytes == copy.to_pixel_bytes && source->bytes == copy.from_pixel_bytes;

    /* Upsampling copies the row once for each place in a repeated pixel. */
    for (int32_t place = 0; place < lesser(1 << shift, input->columns); place++) {
        copy.to = to + place * input->pixel_bytes;
        copy.pixels = contiguous ? 1 : ((input->columns - 1 - place) >> shift) + 1;
        copy.words = (contiguous ? input->columns * source->bytes : source->bytes) / 4;
        if (source->table_at == NO_TABLE)
            kernel_copy(&copy);
        else
            kernel_copy_through_table(
                &copy, source->table_at == LEVEL_TABLE ? job->levels : job->scratch + source->table_at);
    }
}

static void pad(const struct layer *layer, uint8_t *row, uint32_t first_byte, uint32_t end_byte)
{
    uint32_t first = first_byte / 4, end = (end_byte + 3) / 4;
    if (first < end)
        kernel_fill(row + 4 * first, end - first, layer->padding_word);
}

static void gather_share(void *argument)
{
    const struct tile_job *job = argument;
    const struct layer *layer = job->layer;
    uint32_t left = layer->conv.left_pad * layer->input.pixel_bytes;
    uint32_t right = left + layer->input.columns * layer->input.pixel_bytes;
    struct rows rows = job->tile.gathered;

    for (int32_t row = rows.first + platform_core(); row < rows.end; row += CLUSTER_CORES) {
        uint8_t *to = job->scratch + layer->gathered_at + (row - rows.first) * layer->gathered_row_bytes;
        if (row < 0 || row >= layer->input.rows) {
            pad(layer, to, 0, layer->gathered_row_bytes);
            continue;
        }
        pad(layer, to, 0, left);
        pad(layer, to, right, layer->gathered_row_bytes);
        to += left;
        for (uint32_t index = 0; index < layer->source_count; index++) {
            gather_source(job, &layer->sources[index], row, to);
            to += layer->sources[index].bytes;
        }
    }
}

/* The tile's blocks are numbered by filter group, then by pixel, and each core takes a run of them. */
static void convolve_share(void *argument)
{
    const struct tile_job *job = argument;
    const struct layer *layer = job->layer;
    uint32_t pixels = (job->tile.convolved.end - job->tile.convolved.first) * layer->convolved.columns;
    uint32_t group_blocks = (pixels + BLOCK - 1) / BLOCK, all_blocks = group_blocks * layer->filter_groups;
    uint32_t core = platform_core();
    uint32_t block = share_start(all_blocks, core), left = share_start(all_blocks, core + 1) - block;
    uint8_t *output = layer->pooling == NO_POOLING ? job->output : job->scratch + layer->convolved_at;
    struct conv_job conv = {
        .input = job->scratch + layer->gathered_at,
        .window_rows = layer->conv.rows,
        .window_row_words = layer->window_row_words,
        .input_row_bytes = layer->gathered_row_bytes,
        .output_pixel_bytes = layer->convolved.pixel_bytes,
    };
    uint32_t group = block / group_blocks;

    for (block -= group * group_blocks; left > 0; left -= conv.blocks, group++, block = 0) {
        conv.blocks = lesser(left, group_blocks - block);
        conv.window_offsets = (const uint16_t *)(job->scratch + layer->window_offsets_at) + BLOCK * block;
        conv.filter_group =
            job->scratch + group * FILTER_GROUP_BYTES(conv.window_rows * conv.window_row_words);
        conv.output = output + BLOCK * (block * conv.output_pixel_bytes + group);
        kernel_conv(&conv);
    }
}

/* Mean pooling is never padded. It is rare and small, so it has no kernel. */
static void pool_mean(const struct layer *layer, uint8_t *to, const uint8_t *from, uint32_t row_bytes)
{
    for (int32_t channel = 0; channel < layer->output.pixel_bytes; channel++) {
        int32_t sum = -layer->mean_zero;
        for (int32_t row = 0; row < layer->pool.rows; row++)
            for (int32_t column = 0; column < layer->pool.columns; column++)
                sum += from[row * row_bytes + column * layer->output.pixel_bytes + channel];
        int32_t mean = ((int64_t)sum * layer->mean_multiplier + (1 << 23)) >> 24;
        to[channel] = lesser(greater(mean + layer->mean_offset, 0), 255);
    }
}

static void pool_share(void *argument)
{
    const struct tile_job *job = argument;
    const struct layer *layer = job->layer;
    const struct window window = layer->pool;
    int32_t pixel_bytes = layer->output.pixel_bytes, columns = layer->output.columns,
            column = platform_core();
    int32_t row_bytes = layer->convolved.columns * pixel_bytes;
    uint8_t *to = job->output;

    for (int32_t row = job->tile.output.first; row < job->tile.output.end; row++) {
        struct rows rows = clipped(rows_under((struct rows){row, row + 1}, &window), layer->convolved.rows);
        const uint8_t *from =
            job->scratch + layer->convolved_at + (rows.first - job->tile.convolved.first) * row_bytes;
        for (; column < columns; column += CLUSTER_CORES) {
            int32_t start = column * window.column_step - window.left_pad;
            int32_t first = greater(start, 0), end = lesser(start + window.columns, layer->convolved.columns);
            if (layer->pooling == MEAN_POOLING)
                pool_mean(layer, to + column * pixel_bytes, from + first * pixel_bytes, row_bytes);
            else
                kernel_max(to + column * pixel_bytes, from + first * pixel_bytes, rows.end - rows.first,
                           end - first, row_bytes, pixel_bytes);
        }
        column -= columns;
        to += columns * pixel_bytes;
    }
}

/* Brings in the layer's description and constants, and starts on its first tile. */
static void begin_layer(const struct engine *engine, struct tile_job *job, const struct layer *description)
{
    const struct layer *layer = job->layer;
    platform_dma_to_l1(CONSTANTS_SLOT, &engine->workspace->layer, description, sizeof *description);
    platform_dma_wait(CONSTANTS_SLOT);
    job->tile = tile_from(layer, 0);
    start_fetching(engine, job, job->tile.input);
    if (layer->constants_bytes)
        platform_dma_to_l1(CONSTANTS_SLOT, job->scratch, model.constants + layer->constants_offset / 4,
                           layer->constants_bytes);
    if (layer->filter_groups)
        platform_fork(list_windows_share, job);
    if (layer->constants_bytes)
        platform_dma_wait(CONSTANTS_SLOT);
}

void run_layer(const struct engine *engine, const struct layer *description)
{
    struct workspace *workspace = engine->workspace;
    const struct layer *layer = &workspace->layer;
    struct tile_job job = {
        .layer = layer, .scratch = (uint8_t *)workspace->scratch, .levels = workspace->levels};
    uint32_t tiles = 0;

    begin_layer(engine, &job, description);
    uint32_t output_row_bytes = layer->output.columns * layer->output.pixel_bytes;
    for (; job.tile.output.first < layer->output.rows; tiles++) {
        struct rows rows = job.tile.output;
        struct tile next = tile_from(layer, rows.end);
        uint32_t output_slot = OUTPUT_SLOTS + tiles % 2;

        finish_fetching(layer);
        platform_fork(gather_share, &job);
        if (rows.end < layer->output.rows)
            start_fetching(engine, &job, next.input);
        if (tiles >= 2)
            platform_dma_wait(output_slot);
        job.output = job.scratch + layer->output_at[tiles % 2];
        if (layer->filter_groups)
            platform_fork(convolve_share, &job);
        if (layer->pooling != NO_POOLING)
            platform_fork(pool_share, &job);
        platform_dma_to_l2(output_slot, engine->arena + layer->output_offset + rows.first * output_row_bytes,
                           job.output, (rows.end - rows.first) * output_row_bytes);
        job.tile = next;
    }
    for (int32_t slot = 0; slot < lesser(tiles, 2); slot++)
        platform_dma_wait(OUTPUT_SLOTS + slot);
}
