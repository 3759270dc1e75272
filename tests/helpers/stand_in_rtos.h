/* Enough of main.h, FreeRTOS and ThreadX for the lines that a drop-in prints. It runs one FreeRTOS task. */
#ifndef STAND_IN_RTOS_H
#define STAND_IN_RTOS_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define DEMAND(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))
#define Error_Handler() DEMAND(!"Error_Handler")

#define __NVIC_PRIO_BITS 4
#define configMAX_SYSCALL_INTERRUPT_PRIORITY (5 << 4)
#define pdMS_TO_TICKS(time) (time)
#define portMAX_DELAY UINT32_MAX
#define portYIELD_FROM_ISR(woken) (kernel.switches += (woken))
#define NVIC_SetPriority(line, level) (kernel.priority[line] = (level))
#define NVIC_EnableIRQ(line) (kernel.is_enabled[line] = 1)

enum { DMA2_Stream6_IRQn, DMA2_Stream7_IRQn, MDMA_IRQn, LINES };
enum { pdFALSE, pdTRUE, pdPASS = pdTRUE, tskIDLE_PRIORITY = 0 };
typedef uint32_t StackType_t;
typedef int BaseType_t, StaticTask_t;
typedef void *TaskHandle_t;

static struct {
    int priority[LINES], is_enabled[LINES];
    void (*task)(void *);
    unsigned notices, sleeps, switches;
} kernel;

/* The test supplies what happens while the task sleeps. */
void let_time_pass(void);
void vTaskDelay(unsigned ticks);

static inline TaskHandle_t xTaskCreateStatic(void (*task)(void *), const char *name, unsigned words, void *argument,
                                             unsigned priority, StackType_t *stack, StaticTask_t *block)
{
    (void)name, (void)argument, (void)priority, (void)stack, (void)block;
    DEMAND(words * sizeof *stack >= 768 + 256);
    kernel.task = task;
    return &kernel;
}

#define xTaskCreate(task, name, words, argument, priority, handle) \
    ((*(handle) = xTaskCreateStatic(task, name, words, argument, priority, NULL, NULL)) != NULL)

static inline void vTaskNotifyGiveFromISR(TaskHandle_t task, BaseType_t *woken)
{
    DEMAND(task == &kernel);
    for (int line = 0; line < LINES; line++) {
        DEMAND(kernel.is_enabled[line] && kernel.priority[line] >= 5);
    }
    kernel.notices++;
    *woken = pdTRUE;
}

static inline uint32_t ulTaskNotifyTake(BaseType_t clears, uint32_t ticks)
{
    for (; kernel.notices == 0 && ticks != 0; ticks--) {
        let_time_pass();
    }
    const uint32_t notices = kernel.notices;
    kernel.notices -= clears || notices == 0 ? notices : 1;
    kernel.sleeps++;
    return notices;
}

typedef unsigned long ULONG;
typedef int TX_THREAD;
enum { TX_SUCCESS, TX_NO_TIME_SLICE = 0, TX_AUTO_START, TX_MAX_PRIORITIES = 32 };
int tx_thread_sleep(ULONG);
int tx_thread_create(TX_THREAD *, char *, void (*)(ULONG), ULONG, void *, ULONG, int, int, ULONG, int);

#endif
