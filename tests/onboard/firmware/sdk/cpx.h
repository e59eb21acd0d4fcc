/* The part of Bitcraze's CPX interface that the platform uses. */
#pragma once

#include <stdint.h>

typedef enum { CPX_T_ESP32 = 2, CPX_T_GAP8 = 4 } CPXTarget_t;
typedef enum { CPX_F_WIFI_CTRL = 4, CPX_F_APP = 5 } CPXFunction_t;
typedef struct {
    CPXTarget_t destination, source;
    CPXFunction_t function;
} CPXRouting_t;
typedef struct {
    CPXRouting_t route;
    uint16_t dataLength;
    uint8_t data[1020];
} CPXPacket_t;

void cpxInit(void);
void cpxEnableFunction(CPXFunction_t function);
void cpxInitRoute(CPXTarget_t source, CPXTarget_t destination, CPXFunction_t function, CPXRouting_t *route);
void cpxSendPacketBlocking(const CPXPacket_t *packet);
void cpxReceivePacketBlocking(CPXFunction_t function, CPXPacket_t *packet);
