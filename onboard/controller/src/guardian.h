/* Lands the vehicle when the ground cannot. Plain C with no firmware calls, so the simulator runs it too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GUARDIAN_PERIOD_MS 50

/* A reason for taking over stays until the next set-up, so that a pilot who returns can read it. */
typedef enum {
    GUARDIAN_DORMANT,
    GUARDIAN_WATCHING,
    GUARDIAN_LINK_LOST,
    GUARDIAN_PILOT_LOST,
    GUARDIAN_BATTERY_LOW,
    GUARDIAN_WALL_AHEAD,
} GuardianStatus;

typedef enum { GUARDIAN_SET_UP = 1, GUARDIAN_BEAT = 2 } GuardianMessage;

/* Every heartbeat carries all the settings, so none can be missed. Metres, in the world frame. */
typedef struct __attribute__((packed)) {
    uint8_t message;
    uint8_t uses_lighthouse;
    float outward_x, outward_y; /* the wall's unit normal, into the room */
    float wall_m;               /* where the wall lies along that normal */
    float nearest_m;            /* from the wall, that a setpoint may come */
    float clear_m;              /* from the wall, where the way down is free */
    float floor_m;
} GuardianHeartbeat;

typedef struct {
    float x, y, z;
} GuardianPoint;

typedef struct {
    uint32_t now_ms;
    bool is_connected;
    bool is_steered; /* the high-level commander is not stopped */
    bool has_fix;
    float battery_v;
    GuardianPoint setpoint, estimate;
} GuardianReadings;

typedef enum { GUARDIAN_LEAVE_ALONE, GUARDIAN_GO_TO, GUARDIAN_STOP_MOTORS } GuardianOrder;

/* All zero at power-on. */
typedef struct {
    uint8_t status;
    GuardianPoint goal; /* of GUARDIAN_GO_TO, to be reached within one period */
    GuardianHeartbeat settings;
    uint32_t heard_ms, battery_good_ms;
    bool was_steered, is_landing, is_down;
} Guardian;

void guardian_hear(Guardian *guardian, const void *packet, size_t size, uint32_t now_ms);
GuardianOrder guardian_step(Guardian *guardian, const GuardianReadings *now);
