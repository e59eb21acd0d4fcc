/* A vehicle that is wherever its setpoint is. It hears the heartbeat on standard input until its link is cut,
 * and prints each order.
 */
#include "stand_in.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CUT_MS = 1000, X = 0, Y, Z, YAW = 6, VARIABLES = 9 };

extern const char *const logged_group, *const logged_name;
extern const uint8_t *const logged_value;

static const char *const names[VARIABLES] = {
    "ctrltarget.x",    "ctrltarget.y",      "ctrltarget.z", "stateEstimate.x",  "stateEstimate.y",
    "stateEstimate.z", "stateEstimate.yaw", "pm.vbat",      "lighthouse.status"};
static float values[VARIABLES] = {0.5f, 0.2f, 1.0f, 0.5f, 0.2f, 1.0f, 90.0f, 3.6f, 2.0f};
static uint8_t heartbeat[APPCHANNEL_MTU];
static size_t heartbeat_size;
static uint32_t now_ms, heard_ms;

TickType_t xTaskGetTickCount(void)
{
    return now_ms;
}
void vTaskDelay(const TickType_t ticks)
{
    assert((now_ms += ticks) < 20000);
}

size_t appchannelReceiveDataPacket(void *buffer, size_t max_length, int timeout_ms)
{
    assert(timeout_ms == 0 && max_length >= heartbeat_size);
    if (now_ms > CUT_MS || heard_ms == now_ms)
        return 0;
    heard_ms = now_ms;
    memcpy(buffer, heartbeat, heartbeat_size);
    return heartbeat_size;
}
bool crtpIsConnected(void)
{
    return now_ms - heard_ms < 1000;
}

bool crtpCommanderHighLevelIsStopped(void)
{
    return false;
}
int crtpCommanderHighLevelStop(void)
{
    printf("%s.%s %d\n", logged_group, logged_name, *logged_value);
    exit(0);
}
int crtpCommanderHighLevelGoTo2(const float x, const float y, const float z, const float yaw,
                                const float duration_s, const bool relative, const bool linear)
{
    assert(duration_s > 0 && !relative && linear);
    values[X] = values[3 + X] = x, values[Y] = values[3 + Y] = y, values[Z] = values[3 + Z] = z;
    printf("%u %f %f %f %f\n", now_ms, (double)x, (double)y, (double)z, (double)yaw);
    return 0;
}

logVarId_t logGetVarId(const char *group, const char *name)
{
    char whole[64];
    snprintf(whole, sizeof whole, "%s.%s", group, name);
    for (logVarId_t id = 0; id < VARIABLES; id++)
        if (!strcmp(whole, names[id]))
            return id;
    return 0xFFFF;
}
bool logVarIdIsValid(logVarId_t id)
{
    return id != 0xFFFF;
}
float logGetFloat(logVarId_t id)
{
    assert(logVarIdIsValid(id));
    return values[id];
}
unsigned int logGetUint(logVarId_t id)
{
    return (unsigned int)logGetFloat(id);
}

int main(void)
{
    heartbeat_size = fread(heartbeat, 1, sizeof heartbeat, stdin);
    appMain();
}
