/* Work arenas: guard words around buffers, a lock for shared arenas, and saving a paused run. */
#ifndef ARENAC_WORK_H
#define ARENAC_WORK_H

#include "arenac_internal.h"

/* Write, and check, the 16 guard bytes before a buffer and the 16 after it. */
void arenac_set_guards(void *buffer, uint32_t size);
bool arenac_guards_are_whole(const void *buffer, uint32_t size);

/* The lock. `model` is any address unique to the model. Taking it fails with ARENAC_ERROR_BUSY if it is held. */
int arenac_take_shared_arenas(const void *model);
void arenac_leave_shared_arenas(const void *model);

typedef struct {
    uint32_t place; /* where the schedule resumes */
    uint32_t calls; /* layer calls so far, including the next; 0 outside a run */
    bool is_saved;
} arenac_progress;

/* Bytes of an arena that are live from the end of layer call `first` to the end of call `last`. */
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
