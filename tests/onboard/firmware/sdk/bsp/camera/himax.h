#pragma once

#include "pmsis.h"

typedef enum { PI_CAMERA_CMD_START, PI_CAMERA_CMD_STOP } pi_camera_cmd_e;
struct pi_himax_conf {
    int i2c_itf;
    enum { PI_CAMERA_QVGA } format;
};

void pi_himax_conf_init(struct pi_himax_conf *conf);
int32_t pi_camera_open(struct pi_device *device);
int32_t pi_camera_control(struct pi_device *device, pi_camera_cmd_e cmd, void *arg);
void pi_camera_capture_async(struct pi_device *device, void *buffer, uint32_t size, pi_task_t *task);
int32_t pi_camera_reg_set(struct pi_device *device, uint32_t address, uint8_t *value);
