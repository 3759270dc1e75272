/* Guards around the buffers of work arenas, taking turns in shared ones, and saving a paused run from them. */
#ifndef ARENAC_WORK_H
#define ARENAC_WORK_H

#include "arenac_internal.h"

/* The 16 bytes before a buffer, and the 16 after its `size`. */
void arenac_set_guards(void *buffer, uint32_t size);
bool arenac_guards_are_whole(const void *buffer, uint32_t size);

/* `model` is any address that is the model's own. Taking fails with ARENAC_ERROR_BUSY while another has them. */
int arenac_take_shared_arenas(const void *model);
void arenac_leave_shared_arenas(const void *model);

typedef struct {
    uint32_t place; /* in the schedule */
    uint32_t calls; /* of layers, with the one that comes next. 0 outside a run */
    bool is_saved;
} arenac_progress;

/* A buffer that is alive from `first` to `last` finished calls. */
typedef struct {
    uint32_t arena, offset, size;
    uint32_t first, last;
} arenac_live_range;

typedef struct {
    uint32_t model;
    arenac_progress *progress;
    uint8_t *const *arenas;
    const arenac_live_range *ranges; /* ends with a size of 0 */
} arenac_run;

int arenac_save(const arenac_run *run, void *destination, size_t capacity);
int arenac_restore(const arenac_run *run, const void *source, size_t size);

#endif
