#include "guardian.h"

#define HEARTBEAT_LOST_MS 2000
#define STAYS_DOWN_MS 5000 /* after the last heartbeat, before other programs may fly again */
#define LOW_V 3.1f         /* below the pilot's own limit, with about 25 s of flight left */
#define LOW_FOR_MS 2000

#define BACK_OFF_M_S 0.6f
#define SINK_M_S 0.5f
/* Without a fix, drag draws the vehicle back to where it lost it, unless the setpoint keeps leaving. */
#define BLIND_SINK_M_S 0.9f
#define BLIND_OUTWARD_M_S 0.4f

#define ON_THE_FLOOR_M 0.07f
#define NEAR_THE_FLOOR_M 0.25f
#define BELOW_THE_FLOOR_M 0.6f /* allows for the vehicle's lag and for an error in its height */
#define DEEPEST_M 3.5f         /* allows for a blind drift, or for landing on a table */

static float from_wall_m(const GuardianHeartbeat *room, GuardianPoint point)
{
    return room->outward_x * point.x + room->outward_y * point.y - room->wall_m;
}

/* Each test fails on a NaN. */
static bool is_sane(const GuardianHeartbeat *room)
{
    float length = room->outward_x * room->outward_x + room->outward_y * room->outward_y;
    float span = room->wall_m * room->wall_m + room->floor_m * room->floor_m;
    return length > 0.99f && length < 1.01f && span < 1e7f && room->nearest_m > 0.0f &&
           room->clear_m > room->nearest_m && room->clear_m < 10.0f;
}

void guardian_hear(Guardian *guardian, const void *packet, size_t size, uint32_t now_ms)
{
    const GuardianHeartbeat *heard = packet;
    if (size != sizeof *heard || !is_sane(heard) || guardian->is_landing ||
        (heard->message != GUARDIAN_SET_UP && heard->message != GUARDIAN_BEAT))
        return;
    guardian->settings = *heard;
    guardian->heard_ms = now_ms;
    if (heard->message == GUARDIAN_SET_UP || guardian->status == GUARDIAN_DORMANT) {
        guardian->status = GUARDIAN_WATCHING;
        guardian->battery_good_ms = now_ms;
        guardian->is_down = false;
    }
}

static GuardianStatus watch(Guardian *guardian, const GuardianReadings *now)
{
    bool unheard = now->now_ms - guardian->heard_ms > HEARTBEAT_LOST_MS;
    if (!now->is_steered || now->battery_v >= LOW_V)
        guardian->battery_good_ms = now->now_ms;
    /* A stopped commander reports a setpoint of zero, and so may one that has only just started. */
    if (!(now->is_steered && guardian->was_steered)) {
        guardian->goal = now->estimate;
        return unheard && !now->is_steered ? GUARDIAN_DORMANT : GUARDIAN_WATCHING;
    }
    if (!(from_wall_m(&guardian->settings, now->setpoint) >= guardian->settings.nearest_m))
        return GUARDIAN_WALL_AHEAD;
    guardian->goal = now->setpoint;
    if (!now->is_connected)
        return GUARDIAN_LINK_LOST;
    if (unheard)
        return GUARDIAN_PILOT_LOST;
    return now->now_ms - guardian->battery_good_ms > LOW_FOR_MS ? GUARDIAN_BATTERY_LOW : GUARDIAN_WATCHING;
}

/* The path is ordered anew in every period, so a late command from the ground cannot take it over. */
static GuardianOrder land(Guardian *guardian, const GuardianReadings *now)
{
    const GuardianHeartbeat *room = &guardian->settings;
    const float period_s = GUARDIAN_PERIOD_MS / 1000.0f;
    GuardianPoint *goal = &guardian->goal;
    bool blind = room->uses_lighthouse && !now->has_fix;
    float height_m = goal->z - room->floor_m, outward_m_s = blind ? BLIND_OUTWARD_M_S : 0.0f;

    bool seen_down = !blind && now->estimate.z - room->floor_m < NEAR_THE_FLOOR_M;
    if (height_m < -(seen_down ? BELOW_THE_FLOOR_M : DEEPEST_M)) {
        guardian->is_landing = false;
        guardian->is_down = true;
        return GUARDIAN_STOP_MOTORS;
    }
    if (from_wall_m(room, *goal) < room->clear_m && height_m > ON_THE_FLOOR_M)
        outward_m_s = BACK_OFF_M_S;
    else
        goal->z -= (blind ? BLIND_SINK_M_S : SINK_M_S) * period_s;
    goal->x += room->outward_x * outward_m_s * period_s;
    goal->y += room->outward_y * outward_m_s * period_s;
    return GUARDIAN_GO_TO;
}

GuardianOrder guardian_step(Guardian *guardian, const GuardianReadings *now)
{
    if (guardian->status == GUARDIAN_WATCHING) {
        guardian->status = watch(guardian, now);
        guardian->is_landing = guardian->status > GUARDIAN_WATCHING;
    }
    guardian->was_steered = now->is_steered;
    if (guardian->is_landing) {
        guardian->heard_ms = now->now_ms;
        if (now->is_steered)
            return land(guardian, now);
        /* The motors were stopped on purpose or by a crash, and a new goal would start them. */
        guardian->is_landing = false;
        guardian->is_down = true;
    }
    if (now->now_ms - guardian->heard_ms > STAYS_DOWN_MS)
        guardian->is_down = false;
    return guardian->is_down && now->is_steered ? GUARDIAN_STOP_MOTORS : GUARDIAN_LEAVE_ALONE;
}
