/* The calls of Bitcraze's firmware that the app uses, with the firmware's signatures. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint32_t TickType_t;
#define M2T(ms) (ms)
#define T2M(ticks) (ticks)
TickType_t xTaskGetTickCount(void);
void vTaskDelay(const TickType_t ticks);

void appMain(void);
#define APPCHANNEL_MTU 31
size_t appchannelReceiveDataPacket(void *buffer, size_t max_length, int timeout_ms);
bool crtpIsConnected(void);

bool crtpCommanderHighLevelIsStopped(void);
int crtpCommanderHighLevelStop(void);
int crtpCommanderHighLevelGoTo2(const float x, const float y, const float z, const float yaw,
                                const float duration_s, const bool relative, const bool linear);

typedef uint16_t logVarId_t;
logVarId_t logGetVarId(const char *group, const char *name);
bool logVarIdIsValid(logVarId_t id);
float logGetFloat(logVarId_t id);
unsigned int logGetUint(logVarId_t id);
#define LOG_GROUP_START(group) const char *const logged_group = #group;
#define LOG_ADD(type, name, address)       \
    const char *const logged_name = #name; \
    const uint8_t *const logged_value = address;
#define LOG_GROUP_STOP(group)
