/* Runs the exported app, platform_gap8.c included, for a few simulated seconds, and holds it to the SDK's
 * rules. The camera sees standard input, and every packet goes to standard output. Link it at a 32-bit
 * address. The variable TROUBLE may name one: missed-capture, no-camera or small-heap.
 */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "bsp/camera/himax.h"
#include "cpx.h"

enum { CLIENT_COMES_MS = 2500, END_MS = 3500, CAPTURE_MS = 34, INFERENCE_MS = 43, CYCLES = 4321000 };
enum { MISS_AT_MS = 2700, QUEUE_PACKETS = 5, CPX_PRIORITY = 1, CPX_HEAP_BYTES = 11000 };

static int has(const char *trouble)
{
    return getenv("TROUBLE") && !strcmp(getenv("TROUBLE"), trouble);
}

static struct task {
    ucontext_t context;
    uint32_t wakes_ms, priority;
    void (*body)(void *), *arg;
    char stack[1 << 17];
} tasks[8], *current;
static uint32_t task_count, now_ms, millivolts, core, l1_taken, enabled_functions, cluster_hz;
static int cluster_is_open, cpx_is_up, counting;

static uint64_t l1[65520 / 8], l2[300000 / 8];
static uint32_t l2_taken, l2_given_back;

void *pi_l2_malloc(int size)
{
    uint32_t words = (size + 7) / 8;
    if ((l2_taken + words) * 8 > (has("small-heap") ? 250000 : sizeof l2))
        return NULL;
    return l2 + (l2_taken += words) - words;
}
void pi_l2_free(void *block, int size)
{
    l2_given_back += size;
}

/* The SDK's pi_malloc reports no full heap: it writes to address 0. */
static void system_takes(uint32_t bytes)
{
    if (l2_given_back >= bytes)
        l2_given_back -= bytes;
    else
        assert(pi_l2_malloc(bytes));
}

static void run_task(void)
{
    current->body(current->arg);
    abort();
}
uint32_t xTaskGetTickCount(void)
{
    return now_ms;
}

long xTaskCreate(void (*body)(void *), const char *name, uint32_t words, void *arg, unsigned long priority,
                 void **handle)
{
    struct task *task = &tasks[task_count++];
    assert(priority <= 2 && words >= 256);
    if (cpx_is_up)
        system_takes(4 * words);
    getcontext(&task->context);
    task->context.uc_stack = (stack_t){.ss_sp = task->stack, .ss_size = sizeof task->stack};
    task->body = body, task->arg = arg, task->wakes_ms = now_ms, task->priority = priority;
    makecontext(&task->context, run_task, 0);
    return pdPASS;
}

void vTaskDelay(uint32_t ticks)
{
    struct task *sleeper = current;
    sleeper->wakes_ms = now_ms + ticks;
    for (struct task *task = tasks; task < tasks + task_count; task++)
        current = task->wakes_ms < current->wakes_ms ? task : current;
    if ((now_ms = current->wakes_ms) >= (has("no-camera") || has("small-heap") ? 5500 : END_MS))
        exit(0);
    swapcontext(&sleeper->context, &current->context);
}

static struct {
    uint8_t scene[324 * 244], *buffer;
    pi_task_t *done;
    uint32_t streaming, started_ms, ended_ms, address, commit, has_missed, is_stuck, is_torn;
} sensor;

static void run_sensor(void *unused)
{
    assert(fread(sensor.scene, sizeof sensor.scene, 1, stdin));
    for (;; vTaskDelay(1))
        if (sensor.streaming && sensor.buffer && now_ms - sensor.started_ms >= CAPTURE_MS) {
            if (has("missed-capture") && now_ms > MISS_AT_MS && !sensor.has_missed)
                sensor.has_missed = sensor.is_stuck = sensor.is_torn = 1;
            if (sensor.is_stuck)
                continue;
            memcpy(sensor.buffer, sensor.scene, sizeof sensor.scene);
            memset(sensor.buffer, 0, sensor.is_torn * sizeof sensor.scene / 2);
            /* After a torn frame, most of the sensor's next one is still to come. */
            sensor.buffer = NULL, sensor.ended_ms = now_ms + 20 * sensor.is_torn, sensor.is_torn = 0;
            sensor.done->callback(sensor.done->arg);
        }
}

int pmsis_kickoff(void *entry)
{
    xTaskCreate(entry, "main", 512, NULL, 1, NULL);
    xTaskCreate(run_sensor, "sensor", 512, NULL, 2, NULL);
    return setcontext(&(current = tasks)->context);
}

void pi_bsp_init(void) {}
int32_t __pi_pmu_voltage_set(pi_pmu_domain_e domain, uint32_t mv)
{
    millivolts = mv;
    return 0;
}
void pi_open_from_conf(struct pi_device *device, void *conf)
{
    device->config = conf;
}
pi_task_t *pi_task_callback(pi_task_t *task, void (*callback)(void *), void *arg)
{
    *task = (pi_task_t){callback, arg};
    return task;
}
void pi_gpio_conf_init(struct pi_gpio_conf *conf) {}
int pi_gpio_open(struct pi_device *device)
{
    device->data = device->config;
    return 0;
}
int pi_gpio_pin_configure(struct pi_device *device, int pin, int flags)
{
    assert(device->data);
    return 0;
}
int pi_gpio_pin_write(struct pi_device *device, uint32_t pin, uint32_t value)
{
    assert(device->data);
    return 0;
}

int32_t pi_freq_set(pi_freq_domain_e domain, uint32_t hz)
{
    assert(millivolts == 1200 && (domain == PI_FREQ_DOMAIN_FC ? hz <= 250000000 : cluster_is_open));
    cluster_hz = domain == PI_FREQ_DOMAIN_CL ? hz : cluster_hz;
    return 0;
}

void *pi_cl_l1_malloc(struct pi_device *cluster, uint32_t size)
{
    assert(cluster_is_open && !l1_taken);
    l1_taken = size;
    return l1;
}

void pi_cluster_conf_init(struct pi_cluster_conf *conf) {}
int pi_cluster_open(struct pi_device *device)
{
    cluster_is_open = device->config != NULL;
    return 0;
}
struct pi_cluster_task *pi_cluster_task(struct pi_cluster_task *task, void (*entry)(void *), void *arg)
{
    *task = (struct pi_cluster_task){entry, arg};
    return task;
}
uint32_t pi_core_id(void)
{
    return core;
}
void pi_perf_conf(unsigned mask)
{
    assert(mask == 1 << PI_PERF_CYCLES);
}
void pi_perf_reset(void) {}
void pi_perf_start(void)
{
    counting = 1;
}
void pi_perf_stop(void)
{
    counting = 0;
}
unsigned int pi_perf_read(int id)
{
    return CYCLES;
}

int pi_cluster_send_task_to_cl(struct pi_device *device, struct pi_cluster_task *task)
{
    assert(cluster_hz == 100000000 && task->stack_size && task->slave_stack_size);
    assert(l1_taken + task->stack_size + 7 * task->slave_stack_size <= sizeof l1);
    task->entry(task->arg);
    vTaskDelay(INFERENCE_MS);
    return 0;
}

void pi_cl_team_fork(int nb_cores, void (*entry)(void *), void *arg)
{
    assert(counting);
    for (core = 0; core < nb_cores; core++)
        entry(arg);
}

void pi_cl_dma_cmd(uint32_t ext, uint32_t loc, uint32_t size, pi_cl_dma_dir_e dir, pi_cl_dma_cmd_t *cmd)
{
    assert(loc - (uintptr_t)l1 + size <= l1_taken && ext - (uintptr_t)l1 >= sizeof l1 && size < 1 << 15);
    *cmd =
        dir == PI_CL_DMA_DIR_EXT2LOC ? (pi_cl_dma_cmd_t){loc, ext, size} : (pi_cl_dma_cmd_t){ext, loc, size};
}

void pi_cl_dma_cmd_wait(pi_cl_dma_cmd_t *cmd)
{
    memcpy((void *)(uintptr_t)cmd->to, (void *)(uintptr_t)cmd->from, cmd->size);
}

void pi_i2c_conf_init(struct pi_i2c_conf *conf) {}
int pi_i2c_open(struct pi_device *device)
{
    assert(((struct pi_i2c_conf *)device->config)->cs == 0x48);
    device->data = device->config;
    return 0;
}
void pi_i2c_close(struct pi_device *device)
{
    device->data = NULL;
}
int pi_i2c_write(struct pi_device *device, uint8_t *data, int length, pi_i2c_xfer_flags_e flags)
{
    assert(device->data && length == 2 && flags == PI_I2C_XFER_NO_STOP);
    sensor.address = data[0] << 8 | data[1];
    return 0;
}
int pi_i2c_read(struct pi_device *device, uint8_t *data, int length, pi_i2c_xfer_flags_e flags)
{
    assert(device->data && length == 1 && sensor.address < 2);
    *data = has("no-camera") ? 0xFF : sensor.address ? 0xB0 : 0x01;
    return 0;
}

void pi_himax_conf_init(struct pi_himax_conf *conf) {}
int32_t pi_camera_open(struct pi_device *device)
{
    assert(!has("no-camera")); /* the SDK would loop for ever */
    return cpx_is_up ? -1 : 0;
}
int32_t pi_camera_reg_set(struct pi_device *device, uint32_t address, uint8_t *value)
{
    assert(sensor.streaming);
    /* A change waits for a 1, and then for the 0 that releases it. */
    sensor.commit = address != 0x0104 ? 2 : *value ? 1 : sensor.commit == 1 ? 0 : 2;
    return 0;
}

int32_t pi_camera_control(struct pi_device *device, pi_camera_cmd_e cmd, void *arg)
{
    sensor.streaming = cmd == PI_CAMERA_CMD_START;
    sensor.started_ms = now_ms, sensor.is_stuck = 0;
    assert(sensor.streaming || !sensor.commit);
    return 0;
}

void pi_camera_capture_async(struct pi_device *device, void *buffer, uint32_t size, pi_task_t *task)
{
    /* Otherwise the frame would begin part of the way down. */
    assert(!sensor.streaming && now_ms > sensor.ended_ms + 10 && size == sizeof sensor.scene);
    assert(!sensor.buffer);
    sensor.buffer = buffer, sensor.done = task;
}

void cpxInit(void)
{
    cpx_is_up = 1;
    system_takes(CPX_HEAP_BYTES);
}
void cpxEnableFunction(CPXFunction_t function)
{
    assert(cpx_is_up);
    enabled_functions |= 1 << function;
}
void cpxInitRoute(CPXTarget_t source, CPXTarget_t destination, CPXFunction_t function, CPXRouting_t *route)
{
    *route = (CPXRouting_t){destination, source, function};
}

void cpxSendPacketBlocking(const CPXPacket_t *packet)
{
    static struct task *sender;
    static uint32_t drained_us;
    int length = packet->dataLength + 2, is_stamp = packet->dataLength == 11 && packet->data[0] == 0xC1;
    assert(cpx_is_up && (sender = sender ?: current) == current && sender->priority < CPX_PRIORITY);
    /* A frame is dated by its stamp's arrival, which must not wait behind the frame before. */
    assert(!is_stamp || drained_us <= 1000 * now_ms + 500);
    while (drained_us > 1000 * now_ms + QUEUE_PACKETS * 900)
        vTaskDelay(1);
    drained_us = (drained_us > 1000 * now_ms ? drained_us : 1000 * now_ms) + 50 + length * 5 / 6;
    printf("%c%c%c%c", length, length >> 8, 0x40 | packet->route.source << 3 | packet->route.destination,
           packet->route.function);
    fwrite(packet->data, 1, packet->dataLength, stdout);
}

/* The client comes once. Every other packet claims an impossible length, and would send the client away. */
void cpxReceivePacketBlocking(CPXFunction_t function, CPXPacket_t *packet)
{
    int client_comes = function == CPX_F_WIFI_CTRL && now_ms < CLIENT_COMES_MS;
    assert(enabled_functions >> function & 1);
    vTaskDelay(client_comes ? CLIENT_COMES_MS - now_ms : 100);
    *packet =
        (CPXPacket_t){{CPX_T_GAP8, CPX_T_ESP32, function}, client_comes ? 2 : 0xFFFE, {0x32, client_comes}};
}
