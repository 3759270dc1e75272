/* The Armv8-M MPU. Its regions have no priorities: an access that two of them match is a fault. */
#include "arenac_seam.h"
#include "arenac_system.h"

#define TYPE 0xE000ED90u
#define CONTROL 0xE000ED94u
#define NUMBER 0xE000ED98u
#define BASE 0xE000ED9Cu
#define LIMIT 0xE000EDA0u
#define MAIR(index) (0xE000EDC0u + ((index) & 4u)) /* two registers, with a byte for each index */

#define CONTROL_ON 1u
#define CONTROL_DEFAULT_MAP_IS_BACKGROUND (1u << 2)
#define BASE_NO_EXECUTE 1u
#define BASE_UNPRIVILEGED (1u << 1)
#define BASE_READ_ONLY (1u << 2)
#define BASE_SHAREABLE (1u << 4)
#define LIMIT_ON 1u
#define LIMIT_INDEX_SHIFT 1
#define WITHIN_GRANULE 31u
#define INDICES 8u

static uint32_t attributes_at(uint32_t index)
{
    return arenac_read(MAIR(index)) >> 8 * (index & 3) & 0xFF;
}

static uint32_t index_of(uint32_t limit)
{
    return limit >> LIMIT_INDEX_SHIFT & (INDICES - 1);
}

/* Whether a region of the application has acceptable attributes to replace ours. Less caching is always safe. */
static bool will_do(uint32_t base, uint32_t limit, uint32_t wanted)
{
    const uint32_t found = attributes_at(index_of(limit));
    const bool is_normal = found >> 4 != 0, is_uncached = found == ARENAC_MPU_V8_UNCACHED || base & BASE_SHAREABLE;
    return is_normal && !(base & BASE_READ_ONLY) &&
           (found == wanted || is_uncached || wanted == ARENAC_MPU_V8_WRITE_BACK);
}

/* The index that already has these attributes, or else one that no region uses, an empty one first.
 * Applications count upwards, so the highest wins. INDICES if there is none. */
static uint32_t choose_index(uint32_t wanted, uint32_t used)
{
    uint32_t best = INDICES, best_rank = 1;
    for (uint32_t index = 0; index < INDICES; index++) {
        const uint32_t found = attributes_at(index);
        const uint32_t rank = found == wanted ? 3 : used >> index & 1 ? 0 : found == 0 ? 2 : 1;
        if (rank >= best_rank) {
            best = index;
            best_rank = rank;
        }
    }
    return best;
}

static int set_region(uint32_t number, uint32_t first, uint32_t last, uint32_t attributes)
{
    const uint32_t regions = arenac_read(TYPE) >> 8 & 0xFF, control = arenac_read(CONTROL);
    const uint32_t our_base = first | BASE_UNPRIVILEGED | BASE_NO_EXECUTE;
    uint32_t used = 0, overlaps = 0;
    bool is_covered = false, is_set = false, is_taken = false;
    if (number >= regions) {
        return ARENAC_ERROR_MPU;
    }
    for (uint32_t other = 0; other < regions; other++) {
        arenac_write(NUMBER, other);
        const uint32_t base = arenac_read(BASE), limit = arenac_read(LIMIT);
        const uint32_t its_first = base & ~WITHIN_GRANULE, its_last = limit | WITHIN_GRANULE;
        if (!(limit & LIMIT_ON)) {
            continue;
        }
        if (other == number && base == our_base && its_last == last && attributes_at(index_of(limit)) == attributes) {
            is_set = true;
            continue;
        }
        is_taken |= other == number;
        used |= 1u << index_of(limit);
        overlaps += its_first <= last && first <= its_last;
        is_covered |= its_first <= first && last <= its_last && will_do(base, limit, attributes);
    }
    const uint32_t index = choose_index(attributes, used), shift = 8 * (index & 3);
    const bool wakes_others = used != 0 && !(control & CONTROL_ON);
    if (wakes_others || overlaps > (is_covered ? 1u : 0u) || (!is_covered && (is_taken || index == INDICES))) {
        return ARENAC_ERROR_MPU;
    }
    arenac_write(NUMBER, number);
    if (is_covered && is_set) { /* the application's came later, and the two must not overlap */
        arenac_write(LIMIT, 0);
    }
    if (!is_covered && !is_set) {
        arenac_write(MAIR(index), (arenac_read(MAIR(index)) & ~(UINT32_C(0xFF) << shift)) | attributes << shift);
        arenac_write(BASE, our_base);
        arenac_write(LIMIT, (last & ~WITHIN_GRANULE) | index << LIMIT_INDEX_SHIFT | LIMIT_ON);
    }
    if (!(control & CONTROL_ON)) {
        arenac_write(CONTROL, control | CONTROL_DEFAULT_MAP_IS_BACKGROUND | CONTROL_ON);
    }
    return ARENAC_OK;
}

int arenac_mpu_v8_cover(uint32_t number, uint32_t address, uint32_t size, uint32_t attributes)
{
    const uint32_t mask = arenac_lock(); /* an RTOS selects other regions when it switches tasks */
    arenac_expect_armv8m();
    arenac_barrier();
    const uint32_t selected = arenac_read(NUMBER);
    const bool is_in_granules = address % (WITHIN_GRANULE + 1) == 0;
    const int status = is_in_granules ? set_region(number, address, address + size - 1, attributes) : ARENAC_ERROR_MPU;
    arenac_write(NUMBER, selected);
    arenac_barrier();
    arenac_instruction_barrier();
    arenac_unlock(mask);
    return status;
}

int arenac_mpu_v8_cover_arena(uint32_t number, const void *start, uint32_t size, uint32_t attributes)
{
    ARENAC_TRY(arenac_mpu_v8_cover(number, arenac_bus_address(start, size), size, attributes));
    if (attributes == ARENAC_MPU_V8_UNCACHED) { /* afterwards, when no line can be fetched again */
        arenac_cache_invalidate(start, size);
    }
    return ARENAC_OK;
}
