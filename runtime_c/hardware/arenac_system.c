#include "arenac_system.h"

#include "arenac_seam.h"

#define CACHE_CONTROL 0xE000ED14u
#define DATA_CACHE_IS_ON (UINT32_C(1) << 16)
#define IMAGE_MAGIC UINT32_C(0x434E5241) /* "ARNC" */

void arenac_enable_clock(uint32_t address, uint32_t mask)
{
    const uint32_t interrupts = arenac_lock(); /* a handler may turn on a clock of its own */
    arenac_write(address, arenac_read(address) | mask);
    arenac_unlock(interrupts);
    (void)arenac_read(address); /* the clock takes a few cycles to arrive */
}

static void maintain_core_cache(bool cleans, uint32_t *lines, uint32_t size)
{
    if ((arenac_read(CACHE_CONTROL) & DATA_CACHE_IS_ON) == 0) {
        arenac_barrier();
    } else if (cleans) {
        SCB_CleanDCache_by_Addr(lines, (int32_t)size);
    } else {
        SCB_InvalidateDCache_by_Addr(lines, (int32_t)size);
    }
}

static arenac_cache_driver *other_cache;

void arenac_use_cache(arenac_cache_driver *driver)
{
    other_cache = driver;
}

/* Up to CMSIS 5.4, the SCB functions miss the last line of a range that does not start on a line. */
static void maintain_whole_lines(bool cleans, const void *start, uint32_t size)
{
    const uint32_t lead = (uint32_t)((uintptr_t)start % ARENAC_CACHE_LINE);
    uint32_t *lines = (uint32_t *)((uintptr_t)start - lead);
    const uint32_t bytes = (lead + size + ARENAC_CACHE_LINE - 1) & ~(ARENAC_CACHE_LINE - 1);
    if (other_cache != NULL) {
        other_cache(cleans, lines, bytes);
    } else {
        maintain_core_cache(cleans, lines, bytes);
    }
}

void arenac_cache_clean(const void *start, uint32_t size)
{
    maintain_whole_lines(true, start, size);
}

void arenac_cache_invalidate(const void *start, uint32_t size)
{
    maintain_whole_lines(false, start, size);
}

void arenac_cache_invalidate_rows(const void *start, uint32_t size, uint32_t rows, uint32_t stride)
{
    for (uint32_t row = 0; row < rows; row++) {
        arenac_cache_invalidate((const uint8_t *)start + row * stride, size);
    }
}

/* CRC-32 as zlib computes it, four bits at a time. */
static uint32_t checksum(const uint32_t *words, uint32_t count)
{
    static const uint32_t remainders[16] = {
        0x00000000u, 0x1DB71064u, 0x3B6E20C8u, 0x26D930ACu, 0x76DC4190u, 0x6B6B51F4u, 0x4DB26158u, 0x5005713Cu,
        0xEDB88320u, 0xF00F9344u, 0xD6D6A3E8u, 0xCB61B38Cu, 0x9B64C2B0u, 0x86D3D2D4u, 0xA00AE278u, 0xBDBDF21Cu};
    uint32_t crc = UINT32_MAX;
    for (uint32_t i = 0; i < count; i++) {
        crc ^= words[i];
        for (int half = 0; half < 2; half++) {
            crc = crc >> 4 ^ remainders[crc & 15];
            crc = crc >> 4 ^ remainders[crc & 15];
            crc = crc >> 4 ^ remainders[crc & 15];
            crc = crc >> 4 ^ remainders[crc & 15];
        }
    }
    return ~crc;
}

int arenac_check_image(const uint32_t *image, uint32_t size, uint32_t crc)
{
    arenac_cache_invalidate(image, size); /* the flash may have been programmed since it was last read */
    if (image[0] != IMAGE_MAGIC) {
        return ARENAC_ERROR_NO_IMAGE;
    }
    if (image[1] != crc) {
        return ARENAC_ERROR_STALE_IMAGE;
    }
    return checksum(image + 2, size / 4 - 2) == crc ? ARENAC_OK : ARENAC_ERROR_NO_IMAGE;
}

#if !ARENAC_ON_CHIP /* on a PC, a model of the hardware implements arenac_seam.h */
#define ARENAC_MODEL_IMPLEMENTATION
#include "../../test/host/arenac_model.h"
#endif
