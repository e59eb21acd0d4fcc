/* From the detector's outputs to boxes: onboard/inference/boxes.py in integers. */
#include "engine.h"

struct candidate {
    uint16_t score, head, channel, cell;
};

/* Best first; equal scores keep the order in which they came. */
struct ranking {
    uint32_t count;
    struct candidate best[MAX_CANDIDATES];
};

static void rank(struct ranking *ranking, struct candidate candidate)
{
    if (ranking->count < MAX_CANDIDATES)
        ranking->count++;
    else if (candidate.score <= ranking->best[MAX_CANDIDATES - 1].score)
        return;
    uint32_t place = ranking->count - 1;
    for (; place > 0 && ranking->best[place - 1].score < candidate.score; place--)
        ranking->best[place] = ranking->best[place - 1];
    ranking->best[place] = candidate;
}

static void rank_head(struct ranking *ranking, const uint8_t *arena, uint32_t index)
{
    const struct head head = model.heads[index];
    const uint8_t *scores = arena + head.scores.arena_offset;
    uint32_t channels = head.anchor_count * model.box_classes, cells = head.rows * head.columns;

    for (uint32_t channel = 0; channel < channels; channel++)
        for (uint32_t cell = 0; cell < cells; cell++) {
            uint8_t byte = scores[cell * head.scores.pixel_bytes + channel];
            if (byte >= head.least_score_byte)
                rank(ranking, (struct candidate){head.scores.sigmoid[byte], index, channel, cell});
        }
}

/* Along one axis: centre = (cell + 2 s - 0.5) * stride, and size = (2 s)^2 * anchor. */
static void decode_axis(const struct head *head, const uint8_t *shape, uint32_t cell, uint32_t anchor,
                        uint32_t frame_px, uint16_t *low, uint16_t *high)
{
    int32_t shift = head->shapes.sigmoid[shape[0]];
    uint32_t growth = head->shapes.sigmoid[shape[2]];
    int32_t centre = (((int32_t)cell * 65536 + 2 * shift - 32768) * (int32_t)head->stride + 2048) / 4096;
    int32_t half = ((growth * growth >> 16) * anchor + 16384) >> 15;
    *low = lesser(greater(centre - half, 0), 16 * frame_px);
    *high = lesser(greater(centre + half, 0), 16 * frame_px);
}

static struct box decode(const uint8_t *arena, struct candidate candidate)
{
    const struct head *head = &model.heads[candidate.head];
    uint32_t anchor = candidate.channel / model.box_classes, row = candidate.cell / head->columns;
    const uint8_t *shape =
        arena + head->shapes.arena_offset + candidate.cell * head->shapes.pixel_bytes + 4 * anchor;
    struct box box = {.score = candidate.score, .label = candidate.channel - anchor * model.box_classes};

    decode_axis(head, shape, candidate.cell - row * head->columns, head->anchors[2 * anchor],
                model.frame_columns, &box.x0, &box.x1);
    decode_axis(head, shape + 1, row, head->anchors[2 * anchor + 1], model.frame_rows, &box.y0, &box.y1);
    return box;
}

static uint32_t area(const struct box *box)
{
    return (box->x1 - box->x0) * (box->y1 - box->y0);
}

static bool clash(const struct box *a, const struct box *b)
{
    int32_t width = lesser(a->x1, b->x1) - greater(a->x0, b->x0);
    int32_t height = lesser(a->y1, b->y1) - greater(a->y0, b->y0);
    if (a->label != b->label || width <= 0 || height <= 0)
        return false;
    uint64_t shared = width * height;
    return shared << 16 > model.max_overlap * (area(a) + area(b) - shared) ||
           shared << 16 > (uint64_t)model.max_contained * lesser(area(a), area(b));
}

void find_boxes(const struct engine *engine)
{
    struct ranking *ranking = (struct ranking *)engine->workspace->scratch;
    struct box *kept = (struct box *)(ranking + 1);
    uint32_t count = 0;

    ranking->count = 0;
    for (uint32_t head = 0; head < model.head_count; head++)
        rank_head(ranking, engine->arena, head);
    for (uint32_t place = 0; place < ranking->count && count < model.max_boxes; place++) {
        struct box box = decode(engine->arena, ranking->best[place]);
        uint32_t better = 0;
        while (better < count && !clash(&box, &kept[better]))
            better++;
        if (better == count && area(&box) > 0)
            kept[count++] = box;
    }
    for (uint32_t index = 0; index < count; index++)
        engine->findings->boxes[index] = kept[index];
    engine->findings->box_count = count;
}
