/* The platform on the AI deck: the only file that calls PMSIS, FreeRTOS and CPX. For GAP SDK 4.8.0. */
#include "pmsis.h"

#include "bsp/bsp.h"
#include "bsp/camera/himax.h"
#include "cpx.h"

#include "app.h"
#include "link.h"
#include "platform.h"

#define CORE_MILLIVOLTS 1200
#define CONTROLLER_HZ 250000000
#define CLUSTER_HZ (CLUSTER_MHZ * 1000000)
#define TASK_STACK_WORDS 512
#define LED_PIN 2
#define SENSOR_ADDRESS 0x48
#define SENSOR_ID 0x01B0
#define SENSOR_TRIES 5
#define DRAIN_MS 6 /* for CPX's five queued packets and the one under way */

/* CPX and our tasks allocate through pi_malloc, which writes to address 0 when the heap is full. */
#define SYSTEM_RESERVE_BYTES (24 * 1024)

static struct pi_device cluster_device, camera, led;
static bool cluster_is_open;
static pi_cl_dma_cmd_t transfers[DMA_SLOTS];

uint32_t platform_core(void)
{
    return pi_core_id();
}

void platform_fork(void (*work)(void *), void *argument)
{
    __asm__ volatile("" ::: "memory");
    pi_cl_team_fork(CLUSTER_CORES, work, argument);
    __asm__ volatile("" ::: "memory");
}

void platform_dma_to_l1(uint32_t slot, void *l1, const void *l2, uint32_t bytes)
{
    pi_cl_dma_cmd((uint32_t)l2, (uint32_t)l1, bytes, PI_CL_DMA_DIR_EXT2LOC, &transfers[slot]);
}

void platform_dma_to_l2(uint32_t slot, void *l2, const void *l1, uint32_t bytes)
{
    pi_cl_dma_cmd((uint32_t)l2, (uint32_t)l1, bytes, PI_CL_DMA_DIR_LOC2EXT, &transfers[slot]);
}

void platform_dma_wait(uint32_t slot)
{
    pi_cl_dma_cmd_wait(&transfers[slot]);
}

void *platform_take_l1(uint32_t bytes)
{
    return cluster_is_open ? pi_cl_l1_malloc(&cluster_device, bytes) : NULL;
}

void *platform_take_l2(uint32_t bytes)
{
    return pi_l2_malloc(bytes);
}

/* In L2, where both the controller and the cluster can reach it. */
static struct {
    void (*entry)(void *);
    void *argument;
    volatile uint32_t cycles;
} timed;

static void run_timed(void *unused)
{
    pi_perf_conf(1 << PI_PERF_CYCLES);
    pi_perf_reset();
    pi_perf_start();
    timed.entry(timed.argument);
    pi_perf_stop();
    timed.cycles = pi_perf_read(PI_PERF_CYCLES);
}

bool platform_run_on_cluster(void (*entry)(void *), void *argument, uint32_t *cycles)
{
    static struct pi_cluster_task task;
    timed.entry = entry;
    timed.argument = argument;
    pi_cluster_task(&task, run_timed, NULL);
    task.stack_size = MASTER_STACK_BYTES;
    task.slave_stack_size = WORKER_STACK_BYTES;
    if (pi_cluster_send_task_to_cl(&cluster_device, &task))
        return false;
    *cycles = timed.cycles;
    return true;
}

/* Not pi_time_get_us, which wraps after 71 minutes. */
uint32_t platform_time_ms(void)
{
    return xTaskGetTickCount() * portTICK_PERIOD_MS;
}

void platform_sleep_ms(uint32_t ms)
{
    vTaskDelay(ms / portTICK_PERIOD_MS);
}

static volatile uint32_t capture_end_ms;
static volatile bool capture_is_done;

static void note_capture(void *unused)
{
    capture_end_ms = platform_time_ms();
    capture_is_done = true;
}

static uint8_t read_sensor(struct pi_device *bus, uint8_t address)
{
    static PI_L2 uint8_t request[4], value[4];
    request[1] = address;
    value[0] = 0;
    pi_i2c_write(bus, request, 2, PI_I2C_XFER_NO_STOP);
    pi_i2c_read(bus, value, 1, PI_I2C_XFER_STOP);
    return value[0];
}

/* The driver would wait for ever for a sensor that is unplugged, before there is a console to say so. */
static bool sensor_answers(int interface)
{
    static struct pi_i2c_conf configuration;
    static struct pi_device bus;
    bool answers = false;
#ifdef __PLATFORM_GVSOC__
    return true; /* the SDK's simulator has no I2C to its camera */
#endif
    pi_i2c_conf_init(&configuration);
    configuration.cs = SENSOR_ADDRESS;
    configuration.itf = interface;
    pi_open_from_conf(&bus, &configuration);
    if (pi_i2c_open(&bus))
        return false;
    for (int tries = 0; tries < SENSOR_TRIES && !answers; tries++) {
        platform_sleep_ms(tries ? 100 : 1);
        answers = read_sensor(&bus, 0) == SENSOR_ID >> 8 && read_sensor(&bus, 1) == (SENSOR_ID & 0xFF);
    }
    pi_i2c_close(&bus);
    return answers;
}

bool platform_camera_open(void)
{
    static struct pi_himax_conf configuration;
    pi_himax_conf_init(&configuration);
    configuration.format = PI_CAMERA_QVGA;
    pi_open_from_conf(&camera, &configuration);
    return sensor_answers(configuration.i2c_itf) && pi_camera_open(&camera) == 0;
}

void platform_camera_start(uint8_t *pixels, uint32_t bytes)
{
    static pi_task_t done;
    if (pixels) {
        capture_is_done = false;
        pi_camera_capture_async(&camera, pixels, bytes, pi_task_callback(&done, note_capture, NULL));
    }
    pi_camera_control(&camera, PI_CAMERA_CMD_START, NULL);
}

bool platform_camera_done(uint32_t *time_ms)
{
    if (!capture_is_done)
        return false;
    *time_ms = capture_end_ms;
    return true;
}

void platform_camera_stop(void)
{
    pi_camera_control(&camera, PI_CAMERA_CMD_STOP, NULL);
}

void platform_camera_write(uint16_t address, uint8_t value)
{
    pi_camera_reg_set(&camera, address, &value);
}

static uint32_t filled_ms; /* when a whole packet last joined the queue */

void platform_drain(void)
{
    while (platform_time_ms() - filled_ms < DRAIN_MS)
        vTaskDelay(1);
}

void platform_send(enum node destination, enum channel channel, const void *payload, uint32_t bytes)
{
    static CPXPacket_t packet;
    cpxInitRoute(CPX_T_GAP8, (CPXTarget_t)destination, (CPXFunction_t)channel, &packet.route);
    __builtin_memcpy(packet.data, payload, bytes);
    packet.dataLength = bytes;
    cpxSendPacketBlocking(&packet);
    if (bytes > PACKET_MAX_BYTES / 4)
        filled_ms = platform_time_ms();
}

/* A function whose queue fills up stalls all of CPX, so each has a task that drains it. */
static void receive_for_ever(void *function)
{
    static CPXPacket_t wifi_packet, app_packet;
    enum channel channel = (enum channel)(uint32_t)function;
    CPXPacket_t *packet = channel == CHANNEL_WIFI ? &wifi_packet : &app_packet;
    for (;;) {
        cpxReceivePacketBlocking((CPXFunction_t)channel, packet);
        if (packet->dataLength <= sizeof packet->data)
            link_receive((enum node)packet->route.source, channel, packet->data, packet->dataLength);
    }
}

static void step_for_ever(void *step)
{
    for (;;)
        if (!((bool (*)(void))step)())
            vTaskDelay(1);
}

static bool start_task(void (*body)(void *), const char *name, void *argument, int priority)
{
    return xTaskCreate(body, name, TASK_STACK_WORDS, argument, tskIDLE_PRIORITY + priority, NULL) == pdPASS;
}

static void open_cluster(void)
{
    static struct pi_cluster_conf configuration;
    pi_cluster_conf_init(&configuration);
    pi_open_from_conf(&cluster_device, &configuration);
    cluster_is_open = pi_cluster_open(&cluster_device) == 0;
    if (cluster_is_open)
        pi_freq_set(PI_FREQ_DOMAIN_CL, CLUSTER_HZ);
}

static bool open_led(void)
{
    static struct pi_gpio_conf configuration;
    pi_gpio_conf_init(&configuration);
    pi_open_from_conf(&led, &configuration);
    return pi_gpio_open(&led) == 0 && pi_gpio_pin_configure(&led, LED_PIN, PI_GPIO_OUTPUT) == 0;
}

static void start(void)
{
    bool has_led = open_led();
    open_cluster();
    /* Before CPX, whose queues would fill the controller's L1, where the camera's driver has to live. */
    void *reserve = pi_l2_malloc(SYSTEM_RESERVE_BYTES);
    bool ready = app_open();
    if (reserve)
        pi_l2_free(reserve, SYSTEM_RESERVE_BYTES);

    cpxInit();
    cpxEnableFunction(CPX_F_WIFI_CTRL);
    cpxEnableFunction(CPX_F_APP);
    /* Sending runs below CPX's own task, which then never waits for it between two transfers. */
    bool linked = start_task(step_for_ever, "send", (void *)app_send_step, 0) &&
                  start_task(receive_for_ever, "wifi", (void *)CHANNEL_WIFI, 1) &&
                  start_task(receive_for_ever, "client", (void *)CHANNEL_APP, 1);
    if (ready && !(linked && start_task(step_for_ever, "capture", (void *)app_capture_step, 1)))
        link_report("memory ran out");

    /* The LED blinks for as long as frames are being examined. */
    for (uint32_t frames = 0;;)
        if (!app_infer_step())
            vTaskDelay(1);
        else if (has_led)
            pi_gpio_pin_write(&led, LED_PIN, ++frames / 8 % 2);
}

int main(void)
{
    pi_bsp_init();
    /* Setting a clock does not check the voltage, so the voltage goes first. Bitcraze's apps use this call
     * too. */
    __pi_pmu_voltage_set(PI_PMU_DOMAIN_FC, CORE_MILLIVOLTS);
    pi_freq_set(PI_FREQ_DOMAIN_FC, CONTROLLER_HZ);
    return pmsis_kickoff((void *)start);
}
