/* Clocks, the data cache and the MPU. */
#ifndef ARENAC_SYSTEM_H
#define ARENAC_SYSTEM_H

#include "arenac_internal.h"

#define ARENAC_CACHE_LINE 32u

/* Sets bits of a clock enable register, and leaves the others alone. */
void arenac_enable_clock(uint32_t address, uint32_t mask);

/* SCB_CleanDCache_by_Addr and SCB_InvalidateDCache_by_Addr over every line that the range touches.
 * They do nothing while the D-cache is off, when maintenance is needless and can fault. */
void arenac_cache_clean(const void *start, uint32_t size);
void arenac_cache_invalidate(const void *start, uint32_t size);

/* Makes those two serve a cache outside the core. Its driver cleans or invalidates whole lines. */
typedef void arenac_cache_driver(bool cleans, uint32_t *lines, uint32_t size);
void arenac_use_cache(arenac_cache_driver *driver);
void arenac_stm32_dcache(bool cleans, uint32_t *lines, uint32_t size);

/* Invalidates `rows` ranges that start `stride` bytes apart. */
void arenac_cache_invalidate_rows(const void *start, uint32_t size, uint32_t rows, uint32_t stride);

/* Attributes of an Armv7-M region, as bits of MPU_RASR. None is shareable, which the Cortex-M7 would not cache. */
#define ARENAC_MPU_FULL_ACCESS (UINT32_C(3) << 24)
#define ARENAC_MPU_DATA (ARENAC_MPU_FULL_ACCESS | UINT32_C(1) << 28) /* no execution */
#define ARENAC_MPU_TEX_1 (UINT32_C(1) << 19)
#define ARENAC_MPU_C (UINT32_C(1) << 17)
#define ARENAC_MPU_B (UINT32_C(1) << 16)

#define ARENAC_MPU_WRITE_BACK (ARENAC_MPU_DATA | ARENAC_MPU_TEX_1 | ARENAC_MPU_C | ARENAC_MPU_B)
#define ARENAC_MPU_WRITE_THROUGH (ARENAC_MPU_DATA | ARENAC_MPU_C)
#define ARENAC_MPU_UNCACHED (ARENAC_MPU_DATA | ARENAC_MPU_TEX_1) /* with TEX 0, unaligned access would fault */
#define ARENAC_MPU_DEVICE (ARENAC_MPU_DATA | ARENAC_MPU_B)        /* never read speculatively */

/* What the default map gives external memory, below 0x80000000 and from there on. Code may run from it. */
#define ARENAC_MPU_DEFAULT_WRITE_BACK (ARENAC_MPU_FULL_ACCESS | ARENAC_MPU_TEX_1 | ARENAC_MPU_C | ARENAC_MPU_B)
#define ARENAC_MPU_DEFAULT_WRITE_THROUGH (ARENAC_MPU_FULL_ACCESS | ARENAC_MPU_C)

/* Makes region `number` apply to exactly `size` bytes at `address`: whole eighths of an aligned block of
 * 2^span_bits bytes. If the MPU is off, turns it on with the default map as its background.
 * Changes nothing and returns ARENAC_ERROR_MPU if the MPU has no such number, if the application uses it, if the
 * bytes are not such eighths, or if turning the MPU on would bring other regions into force. */
int arenac_mpu_set(uint32_t number, uint32_t address, uint32_t size, uint32_t span_bits, uint32_t attributes);

/* Like arenac_mpu_set(), but leaves the MPU off if it is off and the default map gives suitable attributes.
 * It also fails if a higher region gives those bytes unsuitable attributes. */
int arenac_mpu_cover(uint32_t number, uint32_t address, uint32_t size, uint32_t span_bits, uint32_t attributes);

/* Like arenac_mpu_cover(), for an arena. If its bytes become uncached, their lines are invalidated. */
int arenac_mpu_cover_arena(uint32_t number, const void *start, uint32_t size, uint32_t span_bits, uint32_t attributes);

/* Whether region `number` would outrank another on any of these bytes. */
bool arenac_mpu_has_region_below(uint32_t number, uint32_t address, uint32_t size);

/* Attributes of an Armv8-M region, as a byte of MPU_MAIR. */
#define ARENAC_MPU_V8_WRITE_BACK 0xFFu
#define ARENAC_MPU_V8_WRITE_THROUGH 0xAAu
#define ARENAC_MPU_V8_UNCACHED 0x44u

/* The two functions for Armv8-M, where `address` and `size` are any multiples of 32 and regions must not overlap.
 * A region of the application that holds all the bytes, with attributes that will do, stands in for `number`.
 * They change nothing and return ARENAC_ERROR_MPU if any other region is in the way, if the MPU has no such
 * number, if the application uses it, if turning the MPU on would bring other regions into force, or if all eight
 * attribute indices are in use for other attributes. */
int arenac_mpu_v8_cover(uint32_t number, uint32_t address, uint32_t size, uint32_t attributes);
int arenac_mpu_v8_cover_arena(uint32_t number, const void *start, uint32_t size, uint32_t attributes);

/* Checks the image of the weights in external flash: a magic word, a CRC-32 of the rest, and the weights. */
int arenac_check_image(const uint32_t *image, uint32_t size, uint32_t crc);

#endif
