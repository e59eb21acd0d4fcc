/* Inference. All but engine_open runs on the cluster, entered on core 0. */
#pragma once

#include "model.h"
#include "platform.h"

#define MAX_CANDIDATES 128

struct box {
    uint16_t x0, y0, x1, y1, score, label;
};

struct findings {
    uint32_t score, box_count;
    struct box boxes[MAX_BOXES];
};

/* In L1, because a core waits about 20 cycles for each load from L2. */
struct workspace {
    struct layer layer;
    uint8_t levels[256];
    uint32_t scratch[];
};

/* The compiler counts this much for the fields before scratch memory. */
typedef char workspace_fits_its_allowance[sizeof(struct workspace) <= 768 ? 1 : -1];

struct engine {
    const uint8_t *frame;
    uint8_t *arena;
    struct workspace *workspace;
    struct findings *findings;
};

bool engine_open(struct engine *engine);

/* Both stages on engine->frame. The steps below are its parts. */
void detect(void *engine);

void prepare_levels(const struct engine *engine);
void run_layer(const struct engine *engine, const struct layer *layer);
bool read_gate(const struct engine *engine);
void find_boxes(const struct engine *engine);

static inline int32_t lesser(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

static inline int32_t greater(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

/* Where a core's even share of `count` items begins. */
static inline uint32_t share_start(uint32_t count, uint32_t core)
{
    return count * core / CLUSTER_CORES;
}
