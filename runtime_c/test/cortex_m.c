/* Start-up code and the test platform on a Cortex-M, at whatever clock it has after reset.
 *
 * With HARNESS_SEMIHOSTING, text, files and the exit status go to the emulator. Without it, text goes to
 * ITM port 0 (SWO) if a debugger has turned that on, and the test ends in platform_exit() with `test_status` set. */
#include <string.h>

#include "arenac.h"
#include "platform.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define ITM_PORT_0 REGISTER(0xE0000000u)
#define ITM_TER REGISTER(0xE0000E00u)
#define ITM_TCR REGISTER(0xE0000E80u)
#define SYST_CSR REGISTER(0xE000E010u)
#define SYST_RVR REGISTER(0xE000E014u)
#define SYST_CVR REGISTER(0xE000E018u)
#define NVIC_ISER(word) REGISTER(0xE000E100u + 4 * (word))
#define CCR REGISTER(0xE000ED14u)
#define CCSIDR REGISTER(0xE000ED80u)
#define CSSELR REGISTER(0xE000ED84u)
#define CPACR REGISTER(0xE000ED88u)
#define ICIALLU REGISTER(0xE000EF50u)
#define DCISW REGISTER(0xE000EF60u)

#define CCR_UNALIGN_TRP (1u << 3)
#define CCR_CACHES (3u << 16)
#define CPACR_FPU (0xFu << 20)
#define SYST_CORE_CLOCK_WITH_INTERRUPT 7u
#define SYST_PERIOD (1u << 24)

extern uint32_t stack_top[], data_load[], data_start[], data_end[], bss_start[], bss_end[];
int main(void);
void on_reset(void);

volatile int test_status = -1; /* 0 once the test has passed */
static volatile uint32_t systick_wraps;

static void synchronize(void)
{
    __asm volatile("dsb\n isb" ::: "memory");
}

static void on_systick(void)
{
    systick_wraps++;
}

static void on_fault(void)
{
    platform_print("FAILED: the processor faulted\n");
    platform_exit(1);
}

#if defined(__SSP__) || defined(__SSP_STRONG__) || defined(__SSP_ALL__) /* newlib's own need system calls */
__attribute__((used)) const uintptr_t __stack_chk_guard = 0x5AFEC0DE;
void __stack_chk_fail(void);

__attribute__((used)) void __stack_chk_fail(void)
{
    platform_print("FAILED: a function overran its stack frame\n");
    platform_exit(1);
}
#endif

#ifdef HARNESS_INTERRUPT_HANDLER /* it serves the lines listed in HARNESS_INTERRUPTS */
#define FOUR_TIMES(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
void HARNESS_INTERRUPT_HANDLER(void);

static void enable_interrupts(void)
{
    static const uint8_t lines[] = {HARNESS_INTERRUPTS};
    for (size_t i = 0; i < sizeof lines; i++) {
        NVIC_ISER(lines[i] / 32u) = 1u << lines[i] % 32u;
    }
}
#endif

static const struct {
    uint32_t *stack;
    void (*exceptions[15])(void);
#ifdef HARNESS_INTERRUPT_HANDLER
    void (*interrupts[256])(void);
#endif
} vectors __attribute__((section(".vectors"), used)) = {
    stack_top,
    {on_reset, on_fault, on_fault, on_fault, on_fault, on_fault, [14] = on_systick},
#ifdef HARNESS_INTERRUPT_HANDLER
    {FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(HARNESS_INTERRUPT_HANDLER))))},
#endif
};

#ifdef HARNESS_CACHES
static void enable_caches(void)
{
    CSSELR = 0;
    synchronize();
    const uint32_t last_set = CCSIDR >> 13 & 0x7FFF, last_way = CCSIDR >> 3 & 0x3FF;
    for (uint32_t set = 0; set <= last_set; set++) {
        for (uint32_t way = 0; way <= last_way; way++) {
            DCISW = way << 30 | set << 5;
        }
    }
    ICIALLU = 0;
    synchronize();
    CCR |= CCR_CACHES;
}
#endif

void on_reset(void)
{
#ifndef __ARM_FEATURE_UNALIGNED
    CCR |= CCR_UNALIGN_TRP; /* always set on an M0+, but QEMU runs that code on an M3 */
#endif
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
    CPACR |= CPACR_FPU;
#endif
#ifdef HARNESS_CACHES
    enable_caches();
#endif
    synchronize();
    memcpy(data_start, data_load, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    SYST_RVR = SYST_PERIOD - 1;
    SYST_CVR = 0;
    SYST_CSR = SYST_CORE_CLOCK_WITH_INTERRUPT;
#ifdef HARNESS_INTERRUPT_HANDLER
    enable_interrupts();
#endif
    platform_exit(main());
}

uint32_t platform_ticks(void)
{
    uint32_t wraps, left;
    do {
        wraps = systick_wraps;
        left = SYST_CVR;
    } while (wraps != systick_wraps);
    return wraps * SYST_PERIOD + (SYST_PERIOD - left) % SYST_PERIOD;
}

#ifdef HARNESS_SEMIHOSTING

/* QEMU has no DWT. */
uint32_t arenac_cycles(void)
{
    return platform_ticks();
}

enum { SYS_OPEN = 1, SYS_WRITE0 = 4, SYS_WRITE = 5, SYS_READ = 6, SYS_SEEK = 10, SYS_EXIT_EXTENDED = 32 };
enum { MODE_READ_BINARY = 1, MODE_WRITE_BINARY = 5, APPLICATION_EXIT = 0x20026 };

static uint32_t semihost(uint32_t operation, const void *arguments)
{
    register uint32_t r0 __asm("r0") = operation;
    register const void *r1 __asm("r1") = arguments;
    __asm volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static uint32_t request(uint32_t operation, uint32_t first, uint32_t second, uint32_t third)
{
    const uint32_t arguments[3] = {first, second, third};
    return semihost(operation, arguments);
}

static uint32_t open_once(uint32_t *handle, const char *name, uint32_t mode)
{
    if (*handle == 0) {
        *handle = request(SYS_OPEN, (uint32_t)name, mode, strlen(name));
    }
    return *handle;
}

void platform_print(const char *text)
{
    semihost(SYS_WRITE0, text);
}

void platform_exit(int status)
{
    request(SYS_EXIT_EXTENDED, APPLICATION_EXIT, (uint32_t)status, 0);
}

bool platform_read(uint32_t position, void *bytes, uint32_t size)
{
    static uint32_t handle;
    return request(SYS_SEEK, open_once(&handle, "inputs.bin", MODE_READ_BINARY), position, 0) == 0 &&
           request(SYS_READ, handle, (uint32_t)bytes, size) == 0;
}

bool platform_write(const void *bytes, uint32_t size)
{
    static uint32_t handle;
    return request(SYS_WRITE, open_once(&handle, "results.bin", MODE_WRITE_BINARY), (uint32_t)bytes, size) == 0;
}

#else

/* An emulator without semihosting finds this function and the next by name. */
__attribute__((noinline)) void platform_print(const char *text)
{
#ifdef __ARM_ARCH_6M__ /* it has no ITM */
    (void)text;
#else
    for (; *text != '\0' && ITM_TCR & ITM_TER & 1; text++) {
        while (ITM_PORT_0 == 0) {
        }
        *(volatile uint8_t *)&ITM_PORT_0 = (uint8_t)*text;
    }
#endif
}

__attribute__((noinline)) void platform_exit(int status)
{
    test_status = status;
    for (;;) {
        __asm volatile("wfi");
    }
}

#endif
