/* The Armv7-M MPU. Where its regions overlap, the highest number wins. */
#include "arenac_seam.h"
#include "arenac_system.h"

#define TYPE 0xE000ED90u
#define CONTROL 0xE000ED94u
#define NUMBER 0xE000ED98u
#define BASE 0xE000ED9Cu
#define ATTRIBUTES 0xE000EDA0u

#define CONTROL_ON 1u
#define CONTROL_DEFAULT_MAP_IS_BACKGROUND (1u << 2)
#define BASE_ADDRESS (~UINT32_C(31))
#define REGION_ON 1u
#define SIZE_SHIFT 1
#define DISABLED_EIGHTHS_SHIFT 8
#define SHAREABLE (UINT32_C(1) << 18)
#define TEX_SHIFT 19
#define ACCESS_SHIFT 24

typedef struct {
    uint32_t base, attributes;
} region;

static uint32_t region_count(void)
{
    return arenac_read(TYPE) >> 8 & 0xFF;
}

static region read_region(uint32_t number)
{
    const uint32_t mask = arenac_lock(); /* an RTOS selects other regions when it switches tasks */
    const uint32_t selected = arenac_read(NUMBER);
    arenac_write(NUMBER, number);
    const region found = {arenac_read(BASE) & BASE_ADDRESS, arenac_read(ATTRIBUTES)};
    arenac_write(NUMBER, selected);
    arenac_unlock(mask);
    return found;
}

static void write_region(uint32_t number, region wanted)
{
    const uint32_t mask = arenac_lock(), selected = arenac_read(NUMBER), control = arenac_read(CONTROL);
    arenac_barrier();
    arenac_write(NUMBER, number);
    arenac_write(BASE, wanted.base);
    arenac_write(ATTRIBUTES, wanted.attributes);
    arenac_write(NUMBER, selected);
    if (!(control & CONTROL_ON)) {
        arenac_write(CONTROL, control | CONTROL_DEFAULT_MAP_IS_BACKGROUND | CONTROL_ON);
    }
    arenac_barrier();
    arenac_instruction_barrier();
    arenac_unlock(mask);
}

/* How many of these bytes a region applies to. */
static uint32_t bytes_within(region found, uint32_t address, uint32_t size)
{
    const uint32_t size_field = found.attributes >> SIZE_SHIFT & 31, last = address + size - 1;
    uint32_t bytes = 0;
    for (uint32_t i = 0; found.attributes & REGION_ON && size_field >= 4 && i < 8; i++) {
        const uint32_t eighth = UINT32_C(1) << (size_field - 2);
        const uint32_t its_first = (found.base & ~(8 * eighth - 1)) + i * eighth, its_last = its_first + eighth - 1;
        if (!(found.attributes >> (DISABLED_EIGHTHS_SHIFT + i) & 1) && its_first <= last && address <= its_last) {
            bytes += (its_last < last ? its_last : last) - (its_first > address ? its_first : address) + 1;
        }
    }
    return bytes;
}

/* Whether an overriding region of the application has acceptable attributes. Less caching is always safe. */
static bool will_do(uint32_t found, uint32_t wanted)
{
    const uint32_t access = found >> ACCESS_SHIFT & 7, tex = found >> TEX_SHIFT & 7;
    const uint32_t policy = found & (ARENAC_MPU_C | ARENAC_MPU_B);
    const bool is_normal = tex == 1 || tex >= 4 || found & ARENAC_MPU_C;
    if (wanted == ARENAC_MPU_DEFAULT_WRITE_THROUGH) { /* weights, which are only read */
        return is_normal && access != 0;
    }
    return is_normal && access >= 1 && access <= 3 &&
           (wanted == ARENAC_MPU_WRITE_BACK || policy == 0 || found & SHAREABLE ||
            (wanted == ARENAC_MPU_WRITE_THROUGH && tex == 0 && policy == ARENAC_MPU_C));
}

static bool is_outranked(uint32_t number, uint32_t address, uint32_t size, uint32_t attributes)
{
    for (uint32_t above = region_count(); above > number + 1; above--) {
        const region found = read_region(above - 1);
        const uint32_t bytes = bytes_within(found, address, size);
        if (bytes != 0 && !will_do(found.attributes, attributes)) {
            return true;
        }
        if (bytes == size) {
            break;
        }
    }
    return false;
}

static bool default_map_will_do(uint32_t address, uint32_t attributes)
{
    const uint32_t area = address >> 29; /* 1 is on-chip SRAM; 3 and 4 are external memory */
    return attributes == ARENAC_MPU_WRITE_BACK ? area == 1
                                               : attributes == ARENAC_MPU_DEFAULT_WRITE_THROUGH && area - 3 < 2;
}

bool arenac_mpu_has_region_below(uint32_t number, uint32_t address, uint32_t size)
{
    for (uint32_t other = 0; other < number && other < region_count(); other++) {
        if (bytes_within(read_region(other), address, size) != 0) {
            return true;
        }
    }
    return false;
}

int arenac_mpu_set(uint32_t number, uint32_t address, uint32_t size, uint32_t span_bits, uint32_t attributes)
{
    const uint32_t base = address & ~(UINT32_MAX >> (32 - span_bits)), eighth_bits = span_bits - 3;
    const uint32_t eighths = ((UINT32_C(1) << (size >> eighth_bits)) - 1) << ((address - base) >> eighth_bits);
    const uint32_t extent = (~eighths & 0xFF) << DISABLED_EIGHTHS_SHIFT | (span_bits - 1) << SIZE_SHIFT;
    const region wanted = {base, attributes | extent | REGION_ON};
    /* Another linker script than ours may have put an arena where no region fits it. */
    if (number >= region_count() || eighths > 0xFF || address % (UINT32_C(1) << eighth_bits) != 0) {
        return ARENAC_ERROR_MPU;
    }
    /* While the MPU is off, any other region is in the way: it would come into force with ours. */
    const bool is_on = arenac_read(CONTROL) & CONTROL_ON;
    for (uint32_t other = 0; other < region_count(); other++) {
        const region found = read_region(other);
        const bool is_ours = other == number && found.base == base && found.attributes == wanted.attributes;
        if (found.attributes & REGION_ON && !is_ours && (other == number || !is_on)) {
            return ARENAC_ERROR_MPU;
        }
    }
    write_region(number, wanted);
    return ARENAC_OK;
}

int arenac_mpu_cover(uint32_t number, uint32_t address, uint32_t size, uint32_t span_bits, uint32_t attributes)
{
    if (!(arenac_read(CONTROL) & CONTROL_ON) && default_map_will_do(address, attributes)) {
        return ARENAC_OK;
    }
    if (is_outranked(number, address, size, attributes)) {
        return ARENAC_ERROR_MPU;
    }
    return arenac_mpu_set(number, address, size, span_bits, attributes);
}

int arenac_mpu_cover_arena(uint32_t number, const void *start, uint32_t size, uint32_t span_bits, uint32_t attributes)
{
    ARENAC_TRY(arenac_mpu_cover(number, arenac_bus_address(start, size), size, span_bits, attributes));
    if (attributes == ARENAC_MPU_UNCACHED) { /* afterwards, when no line can be fetched again */
        arenac_cache_invalidate(start, size);
    }
    return ARENAC_OK;
}
