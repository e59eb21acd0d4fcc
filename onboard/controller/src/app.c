/* The guardian as an out-of-tree app of Bitcraze's firmware, 2024.10 or later. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "FreeRTOS.h"
#include "task.h"

#include "app.h"
#include "app_channel.h"
#include "crtp.h"
#include "crtp_commander_high_level.h"
#include "log.h"

#include "guardian.h"

#define RADIANS_PER_DEGREE 0.017453293f
#define LIGHTHOUSE_FEEDS_THE_ESTIMATOR 2

static Guardian guardian;
static logVarId_t setpoint[3], estimate[3], yaw, battery, lighthouse;

static void find_point(logVarId_t axes[3], const char *group)
{
    axes[0] = logGetVarId(group, "x");
    axes[1] = logGetVarId(group, "y");
    axes[2] = logGetVarId(group, "z");
}

static GuardianPoint read_point(const logVarId_t axes[3])
{
    return (GuardianPoint){logGetFloat(axes[0]), logGetFloat(axes[1]), logGetFloat(axes[2])};
}

static void step(void)
{
    uint32_t now_ms = T2M(xTaskGetTickCount());
    uint8_t packet[APPCHANNEL_MTU];
    size_t size;
    while ((size = appchannelReceiveDataPacket(packet, sizeof packet, 0)))
        guardian_hear(&guardian, packet, size, now_ms);

    GuardianReadings now = {
        .now_ms = now_ms,
        .is_connected = crtpIsConnected(),
        .is_steered = !crtpCommanderHighLevelIsStopped(),
        .has_fix = logVarIdIsValid(lighthouse) && logGetUint(lighthouse) == LIGHTHOUSE_FEEDS_THE_ESTIMATOR,
        .battery_v = logGetFloat(battery),
        .setpoint = read_point(setpoint),
        .estimate = read_point(estimate),
    };
    GuardianOrder order = guardian_step(&guardian, &now);
    if (order == GUARDIAN_GO_TO)
        crtpCommanderHighLevelGoTo2(guardian.goal.x, guardian.goal.y, guardian.goal.z,
                                    logGetFloat(yaw) * RADIANS_PER_DEGREE, GUARDIAN_PERIOD_MS / 1000.0f,
                                    false, true);
    else if (order == GUARDIAN_STOP_MOTORS)
        crtpCommanderHighLevelStop();
}

void appMain(void)
{
    find_point(setpoint, "ctrltarget");
    find_point(estimate, "stateEstimate");
    yaw = logGetVarId("stateEstimate", "yaw");
    battery = logGetVarId("pm", "vbat");
    lighthouse = logGetVarId("lighthouse", "status");
    for (;;) {
        vTaskDelay(M2T(GUARDIAN_PERIOD_MS));
        step();
    }
}

LOG_GROUP_START(crackfly)
LOG_ADD(LOG_UINT8, guardian, &guardian.status)
LOG_GROUP_STOP(crackfly)
