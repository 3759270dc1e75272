#include "arenac_work.h"

#include <string.h>

#if ARENAC_ON_CHIP
#include "hardware/arenac_seam.h"
#else /* a PC has no interrupts to mask, and may build without the model of the hardware */
#define arenac_lock() 0u
#define arenac_unlock(mask) (void)(mask)
#endif

/* The guard pattern. No value repeats in it, so a stray memset() cannot reproduce it. */
static const uint8_t guard[16] = {0xA7, 0x3C, 0x59, 0xE2, 0x1B, 0x96, 0x64, 0xCD,
                                  0x2E, 0xB1, 0x48, 0xF5, 0x73, 0x8A, 0x0F, 0xD4};

void arenac_set_guards(void *buffer, uint32_t size)
{
    (void)memcpy((uint8_t *)buffer - sizeof guard, guard, sizeof guard);
    (void)memcpy((uint8_t *)buffer + size, guard, sizeof guard);
}

bool arenac_guards_are_whole(const void *buffer, uint32_t size)
{
    const uint8_t *before = (const uint8_t *)buffer - sizeof guard, *after = (const uint8_t *)buffer + size;
    for (size_t i = 0; i < sizeof guard; i++) {
        if (before[i] != guard[i] || after[i] != guard[i]) {
            return false;
        }
    }
    return true;
}

static const void *volatile running_in_shared_arenas;

int arenac_take_shared_arenas(const void *model)
{
    const uint32_t mask = arenac_lock();
    if (running_in_shared_arenas == NULL) {
        running_in_shared_arenas = model;
    }
    arenac_unlock(mask);
    return running_in_shared_arenas == model ? ARENAC_OK : ARENAC_ERROR_BUSY;
}

void arenac_leave_shared_arenas(const void *model)
{
    if (running_in_shared_arenas == model) {
        running_in_shared_arenas = NULL;
    }
}

/* The header of a saved run. */
typedef struct {
    uint32_t model, calls;
} header;

static bool is_alive(const arenac_run *run, const arenac_live_range *range)
{
    const uint32_t finished = run->progress->calls - 1;
    return range->first <= finished && finished <= range->last;
}

static size_t saved_bytes(const arenac_run *run)
{
    size_t size = sizeof(header);
    for (const arenac_live_range *range = run->ranges; range->size != 0; range++) {
        size += is_alive(run, range) ? range->size : 0;
    }
    return size;
}

int arenac_save(const arenac_run *run, void *destination, size_t capacity)
{
    const header start = {run->model, run->progress->calls};
    if (start.calls == 0 || run->progress->is_saved) {
        return ARENAC_ERROR_ORDER;
    }
    if (destination == NULL || capacity < saved_bytes(run)) {
        return ARENAC_ERROR_BUFFER;
    }
    uint8_t *next = (uint8_t *)memcpy(destination, &start, sizeof start) + sizeof start;
    for (const arenac_live_range *range = run->ranges; range->size != 0; range++) {
        if (is_alive(run, range)) {
            (void)memcpy(next, run->arenas[range->arena] + range->offset, range->size);
            next += range->size;
        }
    }
    run->progress->is_saved = true;
    return ARENAC_OK;
}

int arenac_restore(const arenac_run *run, const void *source, size_t size)
{
    header start;
    if (!run->progress->is_saved) {
        return ARENAC_ERROR_ORDER;
    }
    if (source == NULL || size < saved_bytes(run)) {
        return ARENAC_ERROR_BUFFER;
    }
    (void)memcpy(&start, source, sizeof start);
    if (start.model != run->model || start.calls != run->progress->calls) {
        return ARENAC_ERROR_BUFFER;
    }
    const uint8_t *next = (const uint8_t *)source + sizeof start;
    for (const arenac_live_range *range = run->ranges; range->size != 0; range++) {
        if (is_alive(run, range)) {
            (void)memcpy(run->arenas[range->arena] + range->offset, next, range->size);
            next += range->size;
        }
    }
    run->progress->is_saved = false;
    return ARENAC_OK;
}
