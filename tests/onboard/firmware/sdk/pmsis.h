/* The calls of GAP SDK 4.8.0 and FreeRTOS that the platform uses, with the SDK's signatures. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum { PI_FREQ_DOMAIN_FC, PI_FREQ_DOMAIN_CL } pi_freq_domain_e;
typedef enum { PI_PMU_DOMAIN_FC } pi_pmu_domain_e;
typedef enum { PI_CL_DMA_DIR_LOC2EXT, PI_CL_DMA_DIR_EXT2LOC } pi_cl_dma_dir_e;
enum { PI_PERF_CYCLES = 16, PI_GPIO_OUTPUT = 1 };

typedef enum { PI_I2C_XFER_STOP, PI_I2C_XFER_NO_STOP } pi_i2c_xfer_flags_e;
#define PI_L2

struct pi_device {
    void *config, *data;
};
struct pi_gpio_conf {
    int port;
};
struct pi_i2c_conf {
    uint8_t itf;
    uint16_t cs;
};
struct pi_cluster_conf {
    int id;
};
struct pi_cluster_task {
    void (*entry)(void *);
    void *arg, *stacks;
    uint32_t stack_size, slave_stack_size;
};
typedef struct {
    void (*callback)(void *);
    void *arg;
} pi_task_t;
typedef struct {
    uint32_t to, from, size;
} pi_cl_dma_cmd_t;

int pmsis_kickoff(void *entry);
int32_t pi_freq_set(pi_freq_domain_e domain, uint32_t hz);
int32_t __pi_pmu_voltage_set(pi_pmu_domain_e domain, uint32_t millivolts);
void pi_open_from_conf(struct pi_device *device, void *conf);
pi_task_t *pi_task_callback(pi_task_t *task, void (*callback)(void *), void *arg);
void pi_gpio_conf_init(struct pi_gpio_conf *conf);
int pi_gpio_open(struct pi_device *device);
int pi_gpio_pin_configure(struct pi_device *device, int pin, int flags);
int pi_gpio_pin_write(struct pi_device *device, uint32_t pin, uint32_t value);
void pi_i2c_conf_init(struct pi_i2c_conf *conf);
int pi_i2c_open(struct pi_device *device);
void pi_i2c_close(struct pi_device *device);
int pi_i2c_read(struct pi_device *device, uint8_t *data, int length, pi_i2c_xfer_flags_e flags);
int pi_i2c_write(struct pi_device *device, uint8_t *data, int length, pi_i2c_xfer_flags_e flags);
void *pi_l2_malloc(int size);
void pi_l2_free(void *block, int size);
void *pi_cl_l1_malloc(struct pi_device *cluster, uint32_t size);

void pi_cluster_conf_init(struct pi_cluster_conf *conf);
int pi_cluster_open(struct pi_device *device);
struct pi_cluster_task *pi_cluster_task(struct pi_cluster_task *task, void (*entry)(void *), void *arg);
int pi_cluster_send_task_to_cl(struct pi_device *device, struct pi_cluster_task *task);
void pi_cl_team_fork(int nb_cores, void (*entry)(void *), void *arg);
uint32_t pi_core_id(void);
void pi_cl_dma_cmd(uint32_t ext, uint32_t loc, uint32_t size, pi_cl_dma_dir_e dir, pi_cl_dma_cmd_t *cmd);
void pi_cl_dma_cmd_wait(pi_cl_dma_cmd_t *cmd);
void pi_perf_conf(unsigned mask);
void pi_perf_reset(void);
void pi_perf_start(void);
void pi_perf_stop(void);
unsigned int pi_perf_read(int id);

enum { pdPASS = 1, tskIDLE_PRIORITY = 0, portTICK_PERIOD_MS = 1 };
long xTaskCreate(void (*body)(void *), const char *name, uint32_t stack_words, void *arg,
                 unsigned long priority, void **handle);
uint32_t xTaskGetTickCount(void);
void vTaskDelay(uint32_t ticks);
