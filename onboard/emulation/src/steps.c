/* Runs inference a step at a time, so that each layer can be checked and timed. Not part of the deck's app.
 */
#include "engine.h"

/* As in machine.py. A step from 0 up is that layer. */
enum { OPEN = -1, FRAME = -2, ARENA = -3, FINDINGS = -4, LEVELS = -5, GATE = -6, BOXES = -7, DETECT = -8 };

static struct findings findings;
static struct engine engine = {.findings = &findings};

/* Some steps answer with an address, and OPEN with whether there was room. */
uintptr_t run_step(int32_t step)
{
    switch (step) {
    case OPEN:
        engine.frame = platform_take_l2(model.frame_rows * model.frame_columns);
        return engine.frame && engine_open(&engine);
    case FRAME: return (uintptr_t)engine.frame;
    case ARENA: return (uintptr_t)engine.arena;
    case FINDINGS: return (uintptr_t)&findings;
    case LEVELS: prepare_levels(&engine); return 0;
    case GATE: return read_gate(&engine);
    case BOXES: find_boxes(&engine); return 0;
    case DETECT: detect(&engine); return 0;
    default: run_layer(&engine, &model.layers[step]); return 0;
    }
}
