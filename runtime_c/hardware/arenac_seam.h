/* The one place where drivers touch hardware. On a chip it costs nothing; on a PC, test/host/ implements it.
 *
 * Cache maintenance goes through CMSIS-Core if the project has ST's device header, or names its own with
 * -DARENAC_DEVICE_HEADER='"device.h"'. */
#ifndef ARENAC_SEAM_H
#define ARENAC_SEAM_H

#include "arenac_internal.h"

#if ARENAC_ON_CHIP

#if defined(ARENAC_DEVICE_HEADER)
#include ARENAC_DEVICE_HEADER
#elif defined(__has_include)
#if __has_include("stm32h7xx.h")
#include "stm32h7xx.h"
#elif __has_include("stm32f7xx.h")
#include "stm32f7xx.h"
#endif
#endif

static inline uint32_t arenac_read(uint32_t address)
{
    return *(const volatile uint32_t *)address;
}

static inline void arenac_write(uint32_t address, uint32_t value)
{
    *(volatile uint32_t *)address = value;
}

/* The address at which other bus masters see `size` bytes. */
static inline uint32_t arenac_bus_address(const void *pointer, uint32_t size)
{
    (void)size;
    return (uint32_t)pointer;
}

/* Completes all earlier accesses, and keeps the compiler from moving any across. */
static inline void arenac_barrier(void)
{
    __asm volatile("dsb" ::: "memory");
}

static inline void arenac_instruction_barrier(void)
{
    __asm volatile("isb" ::: "memory");
}

/* Masks interrupts, and returns what arenac_unlock() needs. */
static inline uint32_t arenac_lock(void)
{
    uint32_t mask;
    __asm volatile("mrs %0, primask\n cpsid i" : "=r"(mask) : : "memory");
    return mask;
}

static inline void arenac_unlock(uint32_t mask)
{
    __asm volatile("msr primask, %0" : : "r"(mask) : "memory");
}

/* Called in the loop that waits for a channel. On a PC, the model completes transfers here. */
static inline void arenac_idle(uint32_t controller, uint32_t channel)
{
    (void)controller;
    (void)channel;
}

/* From here on, any bus master may read these bytes. On a PC, the model checks that it would see them. */
static inline void arenac_publish(const void *pointer, uint32_t size)
{
    (void)pointer;
    (void)size;
    arenac_barrier();
}

/* On a PC, tells the model that the MPU's registers have their Armv8-M meaning. */
static inline void arenac_expect_armv8m(void)
{
}

#if !defined(__DCACHE_PRESENT) || !__DCACHE_PRESENT
/* Without CMSIS-Core, these stand in for its two functions. Ranges are whole cache lines. */
#define ARENAC_DCIMVAC 0xE000EF5Cu /* invalidates the line at the address written to it */
#define ARENAC_DCCMVAC 0xE000EF68u /* cleans it */

static inline void arenac_for_each_line(uint32_t operation, uint32_t start, uint32_t size)
{
    arenac_barrier();
    for (uint32_t offset = 0; offset < size; offset += 32) {
        arenac_write(operation, start + offset);
    }
    arenac_barrier();
    arenac_instruction_barrier();
}

static inline void SCB_CleanDCache_by_Addr(uint32_t *address, int32_t size)
{
    arenac_for_each_line(ARENAC_DCCMVAC, (uint32_t)address, (uint32_t)size);
}

static inline void SCB_InvalidateDCache_by_Addr(uint32_t *address, int32_t size)
{
    arenac_for_each_line(ARENAC_DCIMVAC, (uint32_t)address, (uint32_t)size);
}
#endif

#else

uint32_t arenac_read(uint32_t address);
void arenac_write(uint32_t address, uint32_t value);
uint32_t arenac_bus_address(const void *pointer, uint32_t size);
void arenac_barrier(void);
void arenac_instruction_barrier(void);
uint32_t arenac_lock(void);
void arenac_unlock(uint32_t mask);
void arenac_idle(uint32_t controller, uint32_t channel);
void arenac_publish(const void *pointer, uint32_t size);
void arenac_expect_armv8m(void);
void SCB_CleanDCache_by_Addr(uint32_t *address, int32_t size);
void SCB_InvalidateDCache_by_Addr(uint32_t *address, int32_t size);

#endif

#endif
