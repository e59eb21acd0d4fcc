/* The sensor's own exposure control can stick at its first value when the sensor stands by between frames,
 * and it prefers long exposures, which blur a moving wall. So exposure is set here.
 *
 * The read-out window stays as in Bitcraze's streamer, so that one calibration serves both.
 */
#include "camera.h"

#include <stddef.h>

#include "engine.h"

enum {
    REGISTER_ORIENTATION = 0x0101,
    REGISTER_COMMIT = 0x0104,
    REGISTER_EXPOSURE_HIGH = 0x0202,
    REGISTER_EXPOSURE_LOW = 0x0203,
    REGISTER_ANALOG_GAIN = 0x0205,
    REGISTER_FRAME_LINES_HIGH = 0x0340,
    REGISTER_FRAME_LINES_LOW = 0x0341,
    REGISTER_AUTO_EXPOSURE = 0x2100,
};

#define UPRIGHT 3
#define LINE_NS 62667
#define SETTLING_MS 100
#define FRAME_LINES 346 /* just over the sensor's least; the driver's 534 is mostly blank */

/* We keep 244 of 324 rows, and the port stops only at a frame's start. A buffer queued while the other rows
 * still come would begin with them. They take 5 ms, or 10 ms if the pixel clock is the slower one.
 */
#define REST_MS 12
#define REST_AFTER_TORN_MS 50 /* that buffer filled at any point of a frame */

/* Exposure grows to SHARP_LINES (8 ms), then gain doubles, and only then does exposure grow further. */
#define FEWEST_LINES 2
#define FIRST_LINES 96
#define SHARP_LINES 128
#define MOST_LINES 340
#define MOST_DOUBLINGS 3

/* Exposure holds still inside this band, so that neighbouring frames match. */
#define DARKEST_MEAN 56
#define TARGET_MEAN 90
#define BRIGHTEST_MEAN 140
#define SAMPLE_STEP 61 /* a prime, so that the samples fall in every column */

static uint32_t lines = FIRST_LINES, doublings, captures, end_ms, rest_ms = REST_MS;
static bool just_changed;

static void write_exposure(void)
{
    platform_camera_write(REGISTER_EXPOSURE_HIGH, lines >> 8);
    platform_camera_write(REGISTER_EXPOSURE_LOW, lines & 0xFF);
    platform_camera_write(REGISTER_ANALOG_GAIN, doublings << 4);
    /* The SDK commits with a 1, and Bitcraze then releases the register with a 0. */
    platform_camera_write(REGISTER_COMMIT, 1);
    platform_camera_write(REGISTER_COMMIT, 0);
}

bool camera_open(void)
{
    if (!platform_camera_open())
        return false;
    platform_camera_start(NULL, 0);
    platform_camera_write(REGISTER_ORIENTATION, UPRIGHT);
    platform_camera_write(REGISTER_AUTO_EXPOSURE, 0);
    platform_camera_write(REGISTER_FRAME_LINES_HIGH, FRAME_LINES >> 8);
    platform_camera_write(REGISTER_FRAME_LINES_LOW, FRAME_LINES & 0xFF);
    write_exposure();
    platform_sleep_ms(SETTLING_MS);
    platform_camera_stop();
    platform_sleep_ms(SETTLING_MS); /* it was stopped at any point of a frame */
    return true;
}

static int32_t sampled_mean(const uint8_t *pixels)
{
    uint32_t sum = 0, count = 0;
    for (uint32_t at = 0; at < model.frame_rows * model.frame_columns; at += SAMPLE_STEP, count++)
        sum += pixels[at];
    return sum / count;
}

static void adjust_exposure(int32_t mean)
{
    if (mean >= DARKEST_MEAN && mean <= BRIGHTEST_MEAN)
        return;
    int32_t wanted_lines = (lines << doublings) * TARGET_MEAN / greater(mean, TARGET_MEAN / 4);
    for (doublings = 0; doublings < MOST_DOUBLINGS && wanted_lines > SHARP_LINES; doublings++)
        wanted_lines /= 2;
    lines = lesser(greater(wanted_lines, FEWEST_LINES), MOST_LINES);
    write_exposure();
    just_changed = true;
}

bool camera_is_ready(void)
{
    return platform_time_ms() - end_ms >= rest_ms;
}

void camera_begin(uint8_t *pixels)
{
    platform_camera_start(pixels, model.frame_rows * model.frame_columns);
}

void camera_restart(void)
{
    platform_camera_stop();
    platform_camera_start(NULL, 0);
}

bool camera_finish(const uint8_t *pixels, struct capture *capture, bool is_torn)
{
    if (!platform_camera_done(&end_ms))
        return false;
    rest_ms = is_torn ? REST_AFTER_TORN_MS : REST_MS;
    capture->number = captures++;
    capture->exposure_us = lines * LINE_NS / 1000;
    capture->gain = 1 << doublings;
    capture->time_ms = end_ms - ((model.frame_rows + lines) * LINE_NS / 2 + 500000) / 1000000;
    /* The sensor may apply a change one frame late. Acting on that frame would overshoot. */
    if (just_changed)
        just_changed = false;
    else if (!is_torn)
        adjust_exposure(sampled_mean(pixels));
    platform_camera_stop();
    return true;
}
