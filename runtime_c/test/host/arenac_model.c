/* The model's core: registers, clocks, interrupts, and the way to each controller. */
#include "arenac_model_parts.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "hardware/arenac_seam.h"

#define SCB_CCR 0xE000ED14u
#define SCB_CCR_DC (1u << 16)
#define IS_THE_MPUS(address) ((address) - 0xE000ED90u < 0x38)
#define IS_THE_DCACHES(address) (arenac_model.board->has_stm32_dcache && (address) - ARENAC_MODEL_DCACHE < 0x30)
#define MAX_REGISTERS 1024
#define MAX_HANDLERS 16

arenac_model_state arenac_model;

static struct {
    uint32_t address, value;
} registers[MAX_REGISTERS];
static size_t register_count;
static uint32_t random_state = 1;
static void (*handlers[MAX_HANDLERS])(void);
static size_t handler_count;
static bool masked, in_handler, interrupt_is_pending;

static const struct {
    uint32_t bytes;
    void (*write)(arenac_controller *controller, uint32_t offset, uint32_t value);
} kinds[] = {
    [ARENAC_MODEL_STM32_STREAM] = {0xD0, arenac_model_stream_write},
    [ARENAC_MODEL_STM32_MDMA] = {0x440, arenac_model_mdma_write},
    [ARENAC_MODEL_STM32_CHANNEL] = {0xAC, arenac_model_channel_write},
    [ARENAC_MODEL_STM32_GPDMA] = {0x850, arenac_model_gpdma_write},
    [ARENAC_MODEL_SECOND_CORE] = {0x100, arenac_model_mailbox_write},
    [ARENAC_MODEL_CUSTOM] = {4, NULL},
};

void arenac_model_fault(const void *byte, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("hardware model: ");
    vprintf(format, arguments);
    va_end(arguments);
    if (arenac_model.explain != NULL) {
        arenac_model.explain(byte);
    }
    printf("\n");
    exit(1);
}

uint32_t arenac_model_random(void)
{
    random_state = random_state * 1664525u + 1013904223u;
    return random_state >> 16;
}

void arenac_model_use_board(const arenac_model_board *board, void (*interrupt_handler)(void))
{
    arenac_model.board = board;
    if (interrupt_handler != NULL && handler_count < MAX_HANDLERS) {
        handlers[handler_count++] = interrupt_handler;
    }
}

void arenac_model_reset(arenac_cache_policy cache, arenac_dma_policy dma, uint32_t seed)
{
    arenac_model.cache = cache;
    arenac_model.dma = dma;
    arenac_model.transfers = arenac_model.lines_maintained = 0;
    arenac_model.bytes_moved = 0;
    random_state = seed;
    register_count = 0;
    masked = interrupt_is_pending = false;
    arenac_model_reset_mpu();
    arenac_model_reset_transfers();
    arenac_model_reset_memory();
}

uint32_t *arenac_model_register(uint32_t address)
{
    for (size_t i = 0; i < register_count; i++) {
        if (registers[i].address == address) {
            return &registers[i].value;
        }
    }
    if (register_count == MAX_REGISTERS) {
        arenac_model_fault(NULL, "more than %d registers are in use", MAX_REGISTERS);
    }
    registers[register_count].address = address;
    registers[register_count].value = 0;
    return &registers[register_count++].value;
}

void arenac_model_require_clock(const arenac_model_clock *clock, const char *user)
{
    if (clock->mask != 0 && (*arenac_model_register(clock->address) & clock->mask) != clock->mask) {
        arenac_model_fault(NULL, "%s is used while its clock is off", user);
    }
}

arenac_controller *arenac_model_controller_at(uint32_t address)
{
    for (size_t i = 0; i < arenac_model.board->controller_count; i++) {
        arenac_controller *controller = &arenac_model.board->controllers[i];
        if (address - controller->address < kinds[controller->kind].bytes) {
            arenac_model_require_clock(&controller->clock, controller->name);
            return controller;
        }
    }
    return NULL;
}

uint32_t arenac_read(uint32_t address)
{
    arenac_controller *controller = arenac_model_controller_at(address);
    if (controller != NULL && controller->kind == ARENAC_MODEL_STM32_GPDMA) {
        arenac_model_gpdma_before_read(controller, address - controller->address);
    }
    if (address == SCB_CCR) {
        return arenac_model.cache == ARENAC_CACHE_OFF || arenac_model.board->has_stm32_dcache ? 0 : SCB_CCR_DC;
    }
    if (IS_THE_DCACHES(address)) {
        return arenac_model_dcache_read(address - ARENAC_MODEL_DCACHE);
    }
    return *(IS_THE_MPUS(address) ? arenac_model_mpu_register(address) : arenac_model_register(address));
}

void arenac_write(uint32_t address, uint32_t value)
{
    arenac_controller *controller = arenac_model_controller_at(address);
    if (controller != NULL && kinds[controller->kind].write != NULL) {
        kinds[controller->kind].write(controller, address - controller->address, value);
        return;
    }
    if (address == SCB_CCR) {
        arenac_model_fault(NULL, "the caches are the application's to turn on and off");
    }
    if (IS_THE_DCACHES(address)) {
        arenac_model_dcache_write(address - ARENAC_MODEL_DCACHE, value);
        return;
    }
    if (IS_THE_MPUS(address)) {
        arenac_model_mpu_write(address, value);
        return;
    }
    *arenac_model_register(address) = value;
}

static void take_interrupts(void)
{
    while (interrupt_is_pending && !masked && !in_handler) {
        interrupt_is_pending = false;
        in_handler = true;
        for (size_t i = 0; i < handler_count; i++) {
            handlers[i]();
        }
        in_handler = false;
    }
}

void arenac_model_raise_interrupt(void)
{
    interrupt_is_pending = true;
    take_interrupts();
}

uint32_t arenac_lock(void)
{
    const bool was_masked = masked;
    masked = true;
    return was_masked;
}

void arenac_unlock(uint32_t mask)
{
    masked = mask != 0;
    take_interrupts();
}

/* The model has no write buffer to drain. */
void arenac_barrier(void)
{
}

void arenac_instruction_barrier(void)
{
}
