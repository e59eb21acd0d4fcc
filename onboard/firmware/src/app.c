/* Two frames go round, so that one is captured while the other is examined or sent.
 *
 *   state      left by    for
 *   FREE       capture    CAPTURING
 *   CAPTURING  capture    CAPTURED, or FREE if the sensor had to be restarted
 *   CAPTURED   infer      EXAMINED
 *   EXAMINED   capture    SENDING, or FREE if there is no client or it is too slow
 *   SENDING    send       FREE
 *
 * One task alone leaves each state, so there are no locks. A stalled client holds one frame at most.
 */
#include "app.h"

#include <stddef.h>

#include "link.h"
#include "wire.h"

#define SLOTS 2
#define SEND_PATIENCE_MS 200 /* a raw frame takes 65 to 170 ms on a healthy link */
#define CAPTURE_PATIENCE_MS 250
#define SILENT_CAMERA_MS 1000

enum slot_state { FREE, CAPTURING, CAPTURED, EXAMINED, SENDING };

static struct slot {
    volatile enum slot_state state;
    uint32_t since_ms;
    struct frame frame;
} slots[SLOTS];

static struct engine engine;

static void enter(struct slot *slot, enum slot_state state)
{
    slot->since_ms = platform_time_ms();
    __asm__ volatile("" ::: "memory"); /* the frame is whole before another task can see it */
    slot->state = state;
}

static struct slot *oldest(enum slot_state state)
{
    struct slot *found = NULL;
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        if (slot->state == state &&
            (!found || (int32_t)(slot->frame.capture.number - found->frame.capture.number) < 0))
            found = slot;
    __asm__ volatile("" ::: "memory");
    return found;
}

static bool lasted(const struct slot *slot, uint32_t ms)
{
    return platform_time_ms() - slot->since_ms > ms;
}

static bool fail(const char *cause)
{
    link_report(cause);
    return false;
}

bool app_open(void)
{
    if (!camera_open())
        return fail("the camera does not answer");
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        if (!(slot->frame.pixels = platform_take_l2(model.frame_rows * model.frame_columns)))
            return fail("memory ran out");
    return engine_open(&engine) || fail("memory ran out");
}

/* A capture is missed now and then. Its buffer stays queued, and fills with a torn frame after a restart. */
static bool finish_capture(struct slot *slot)
{
    static bool restarted, is_silent;
    static uint32_t began_ms;
    if (!restarted)
        began_ms = slot->since_ms;
    if (camera_finish(slot->frame.pixels, &slot->frame.capture, restarted)) {
        if (is_silent)
            link_report(NULL);
        enter(slot, restarted ? FREE : CAPTURED);
        restarted = is_silent = false;
        return true;
    }
    if (!lasted(slot, CAPTURE_PATIENCE_MS))
        return false;
    if ((is_silent = platform_time_ms() - began_ms > SILENT_CAMERA_MS))
        link_report("the camera is silent");
    camera_restart();
    enter(slot, CAPTURING);
    return restarted = true;
}

static bool hand_over(struct slot *examined)
{
    const struct slot *sending = oldest(SENDING);
    bool wanted = link_client();
    if (wanted && sending && !lasted(sending, SEND_PATIENCE_MS))
        return false;
    enter(examined, wanted && !sending ? SENDING : FREE);
    return true;
}

bool app_capture_step(void)
{
    struct slot *slot = oldest(EXAMINED);
    if (slot && hand_over(slot))
        return true;
    if ((slot = oldest(CAPTURING)))
        return finish_capture(slot);
    if (!(slot = oldest(FREE)) || !camera_is_ready())
        return false;
    enter(slot, CAPTURING);
    camera_begin(slot->frame.pixels);
    return true;
}

bool app_infer_step(void)
{
    struct slot *slot = oldest(CAPTURED);
    if (!slot)
        return false;
    engine.frame = slot->frame.pixels;
    engine.findings = &slot->frame.findings;
    if (!platform_run_on_cluster(detect, &engine, &slot->frame.cycles))
        return fail("the cluster did not start");
    enter(slot, EXAMINED);
    return true;
}

/* One packet a step, so that a frame begun for one client is not finished for the next. */
bool app_send_step(void)
{
    static uint32_t packet, client;
    static bool with_image;
    struct slot *slot = oldest(SENDING);

    if (packet == 0) {
        link_attend();
        client = link_client();
        with_image = link_wants_images();
    }
    if (!slot)
        return false;
    if (!client || client != link_client() || !wire_send_packet(&slot->frame, with_image, packet++)) {
        packet = 0;
        enter(slot, FREE);
    }
    return true;
}
