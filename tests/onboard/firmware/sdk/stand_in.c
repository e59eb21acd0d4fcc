/* Runs the exported app, platform_gap8.c included, for a few simulated seconds, and holds it to the SDK's
 * rules. The camera sees standard input, and every packet goes to standard output. Link it at a 32-bit
 * address.
 */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "bsp/camera/himax.h"
#include "cpx.h"

enum { CLIENT_COMES_MS = 2500, END_MS = 3500, CAPTURE_MS = 34, INFERENCE_MS = 25, CYCLES = 4321000 };

static struct task {
    ucontext_t context;
    uint32_t wakes_ms;
    void (*body)(void *), *arg;
    char stack[1 << 17];
} tasks[8], *current;
static uint32_t task_count, now_ms, millivolts, core, l1_taken, l2_taken, enabled_functions, cluster_hz;
static int cluster_is_open, cpx_is_up, counting;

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
    getcontext(&task->context);
    task->context.uc_stack = (stack_t){.ss_sp = task->stack, .ss_size = sizeof task->stack};
    task->body = body, task->arg = arg, task->wakes_ms = now_ms;
    makecontext(&task->context, run_task, 0);
    return pdPASS;
}

void vTaskDelay(uint32_t ticks)
{
    struct task *sleeper = current;
    sleeper->wakes_ms = now_ms + ticks;
    for (struct task *task = tasks; task < tasks + task_count; task++)
        current = task->wakes_ms < current->wakes_ms ? task : current;
    if ((now_ms = current->wakes_ms) >= END_MS)
        exit(0);
    swapcontext(&sleeper->context, &current->context);
}

static struct {
    uint8_t scene[324 * 244], *buffer;
    pi_task_t *done;
    uint32_t streaming, started_ms, ended_ms;
} sensor;

static void run_sensor(void *unused)
{
    assert(fread(sensor.scene, sizeof sensor.scene, 1, stdin));
    for (;; vTaskDelay(1))
        if (sensor.streaming && sensor.buffer && now_ms - sensor.started_ms >= CAPTURE_MS) {
            memcpy(sensor.buffer, sensor.scene, sizeof sensor.scene);
            sensor.buffer = NULL, sensor.ended_ms = now_ms;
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
int pi_gpio_pin_configure(struct pi_device *device, int pin, int flags)
{
    return 0;
}
int pi_gpio_pin_write(struct pi_device *device, uint32_t pin, uint32_t value)
{
    return 0;
}

int32_t pi_freq_set(pi_freq_domain_e domain, uint32_t hz)
{
    assert(millivolts == 1200 && (domain == PI_FREQ_DOMAIN_FC ? hz <= 250000000 : cluster_is_open));
    cluster_hz = domain == PI_FREQ_DOMAIN_CL ? hz : cluster_hz;
    return 0;
}

static uint64_t l1[65520 / 8], l2[300000 / 8];
void *pi_l2_malloc(int size)
{
    l2_taken += (size + 7) / 8;
    return l2_taken * 8 > sizeof l2 ? NULL : l2 + l2_taken - (size + 7) / 8;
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
    assert(cluster_hz == 175000000 && task->stack_size && task->slave_stack_size);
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

void pi_himax_conf_init(struct pi_himax_conf *conf) {}
int32_t pi_camera_open(struct pi_device *device)
{
    return cpx_is_up ? -1 : 0;
}
int32_t pi_camera_reg_set(struct pi_device *device, uint32_t address, uint8_t *value)
{
    assert(sensor.streaming);
    return 0;
}

int32_t pi_camera_control(struct pi_device *device, pi_camera_cmd_e cmd, void *arg)
{
    sensor.streaming = cmd == PI_CAMERA_CMD_START;
    sensor.started_ms = now_ms;
    return 0;
}

void pi_camera_capture_async(struct pi_device *device, void *buffer, uint32_t size, pi_task_t *task)
{
    /* Otherwise the frame would begin part of the way down. */
    assert(!sensor.streaming && now_ms - sensor.ended_ms > 10 && size == sizeof sensor.scene);
    sensor.buffer = buffer, sensor.done = task;
}

void cpxInit(void)
{
    cpx_is_up = 1;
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
    int length = packet->dataLength + 2;
    assert(cpx_is_up && (sender = sender ?: current) == current);
    printf("%c%c%c%c", length, length >> 8, 0x40 | packet->route.source << 3 | packet->route.destination,
           packet->route.function);
    fwrite(packet->data, 1, packet->dataLength, stdout);
    vTaskDelay(1);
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
