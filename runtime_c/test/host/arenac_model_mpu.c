/* The model's MPU, which decides what is cached. It is Armv7-M's until a driver expects Armv8-M's. */
#include "arenac_model_parts.h"

#include <string.h>

#include "hardware/arenac_seam.h"

#define MPU_TYPE 0xE000ED90u
#define MPU_CTRL 0xE000ED94u
#define MPU_RNR 0xE000ED98u
#define MPU_RBAR 0xE000ED9Cu
#define MPU_RASR_OR_RLAR 0xE000EDA0u
#define MPU_MAIR0 0xE000EDC0u
#define REGIONS 16

static struct {
    uint32_t base, attributes;
} regions[REGIONS];
static bool is_armv8m;

static uint32_t span_bits(uint32_t attributes)
{
    return (attributes >> 1 & 31) + 1;
}

void arenac_expect_armv8m(void)
{
    is_armv8m = true;
}

void arenac_model_reset_mpu(void)
{
    memset(regions, 0, sizeof regions);
}

static void require_legal(uint32_t number)
{
    const uint32_t base = regions[number].base, attributes = regions[number].attributes;
    const uint32_t bits = span_bits(attributes), fewest_bits = (attributes >> 8 & 0xFF) != 0 ? 8 : 5;
    if (attributes & 1 && is_armv8m && (attributes >> 5 < base >> 5 || (base >> 3 & 3) == 1)) {
        arenac_model_fault(NULL, "MPU region %u, with RBAR 0x%08X and RLAR 0x%08X, is not legal",
                           number, base, attributes);
    }
    if (attributes & 1 && !is_armv8m && (bits < fewest_bits || base % (UINT64_C(1) << bits) != 0)) {
        arenac_model_fault(NULL, "MPU region %u, of 2^%u bytes at 0x%08X, is not legal", number, bits, base);
    }
}

uint32_t *arenac_model_mpu_register(uint32_t address)
{
    if (address == MPU_TYPE) {
        *arenac_model_register(address) = REGIONS << 8;
    }
    if (address != MPU_RBAR && address != MPU_RASR_OR_RLAR) {
        return arenac_model_register(address);
    }
    const uint32_t number = *arenac_model_register(MPU_RNR);
    if (number >= REGIONS) {
        arenac_model_fault(NULL, "there is no MPU region %u", number);
    }
    return address == MPU_RBAR ? &regions[number].base : &regions[number].attributes;
}

void arenac_model_mpu_write(uint32_t address, uint32_t value)
{
    *arenac_model_mpu_register(address) = value;
    if (address == MPU_RBAR || address == MPU_RASR_OR_RLAR) {
        require_legal(*arenac_model_register(MPU_RNR));
    }
    if (arenac_model.after_mpu_write != NULL) {
        arenac_model.after_mpu_write();
    }
}

static arenac_mapping armv7m_mapping(uint32_t address)
{
    for (int number = REGIONS - 1; number >= 0; number--) {
        const uint32_t attributes = regions[number].attributes, bits = span_bits(attributes);
        const uint32_t tex = attributes >> 19 & 7, shareable = attributes >> 18 & 1, cacheable = attributes >> 17 & 1;
        const uint64_t offset = (uint64_t)address - regions[number].base;
        if (attributes & 1 && offset >> bits == 0 && !(attributes >> (8 + (offset >> (bits - 3))) & 1)) {
            if ((attributes >> 24 & 7) == 0) {
                return ARENAC_FORBIDDEN;
            }
            if (cacheable) {
                return shareable ? ARENAC_UNCACHED : ARENAC_CACHED;
            }
            return tex == 1 ? ARENAC_UNCACHED : ARENAC_DEVICE;
        }
    }
    return ARENAC_BY_DEFAULT_MAP;
}

static arenac_mapping armv8m_mapping(uint32_t address)
{
    arenac_mapping mapping = ARENAC_BY_DEFAULT_MAP;
    for (int number = 0; number < REGIONS; number++) {
        const uint32_t base = regions[number].base, limit = regions[number].attributes, index = limit >> 1 & 7;
        if (limit & 1 && base >> 5 <= address >> 5 && address >> 5 <= limit >> 5) {
            const uint32_t attributes = *arenac_model_register(MPU_MAIR0 + index / 4 * 4) >> index % 4 * 8 & 0xFF;
            const bool is_uncached = (attributes & 15) == 4 || (base >> 3 & 3) != 0;
            if (mapping != ARENAC_BY_DEFAULT_MAP) {
                arenac_model_fault(NULL, "MPU region %d overlaps another at 0x%08X", number, address);
            }
            mapping = attributes >> 4 == 0 ? ARENAC_DEVICE : is_uncached ? ARENAC_UNCACHED : ARENAC_CACHED;
        }
    }
    return mapping;
}

arenac_mapping arenac_model_mapping(uint32_t address)
{
    if (!(*arenac_model_register(MPU_CTRL) & 1)) {
        return ARENAC_BY_DEFAULT_MAP;
    }
    return is_armv8m ? armv8m_mapping(address) : armv7m_mapping(address);
}
