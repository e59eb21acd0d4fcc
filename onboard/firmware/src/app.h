/* The app is three steps, which the platform repeats in three tasks. Each says whether it did anything. */
#pragma once

#include <stdbool.h>

/* If this fails, only app_send_step may run. It then reports the cause. */
bool app_open(void);

bool app_capture_step(void);
bool app_infer_step(void);
bool app_send_step(void);
