/* The guardian's calls with plain arguments, for the simulator. */
#include "guardian.h"

size_t guardian_size(void)
{
    return sizeof(Guardian);
}

int guardian_status(const Guardian *guardian)
{
    return guardian->status;
}

/* `points` holds the setpoint and the estimate, and is given the goal in place of the setpoint. */
int guardian_host_step(Guardian *guardian, uint32_t now_ms, int is_connected, int is_steered, int has_fix,
                       float battery_v, GuardianPoint points[2])
{
    GuardianReadings now = {now_ms, is_connected, is_steered, has_fix, battery_v, points[0], points[1]};
    GuardianOrder order = guardian_step(guardian, &now);
    points[0] = guardian->goal;
    return order;
}
