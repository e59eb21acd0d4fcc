/* The two stages: the classifier decides whether the detector runs. */
#include "engine.h"

bool engine_open(struct engine *engine)
{
    engine->arena = platform_take_l2(model.arena_bytes);
    engine->workspace = platform_take_l1(sizeof(struct workspace) + model.scratch_bytes);
    return engine->arena && engine->workspace;
}

bool read_gate(const struct engine *engine)
{
    uint32_t best = 0;
    for (uint32_t label = 0; label < model.gate_classes; label++)
        best = greater(best, engine->arena[model.gate.arena_offset + label]);
    engine->findings->score = model.gate.sigmoid[best];
    engine->findings->box_count = 0;
    return best >= model.least_gate_byte;
}

void detect(void *engine)
{
    uint32_t index = 0;
    prepare_levels(engine);
    while (index < model.classifier_layers)
        run_layer(engine, &model.layers[index++]);
    if (!read_gate(engine))
        return;
    while (index < model.layer_count)
        run_layer(engine, &model.layers[index++]);
    find_boxes(engine);
}
