/* What the CPU touches in each call of a layer, for the hardware model to check. Generated into accesses.c. */
#ifndef ARENAC_TEST_ACCESSES_H
#define ARENAC_TEST_ACCESSES_H

#include "arenac_internal.h"

typedef struct {
    const char *name;
    const uint8_t *start;
    uint32_t size;
    int first_step, last_step;
    const uint8_t *(*slot_in_use)(void); /* NULL unless it has slots */
} harness_buffer;

typedef struct {
    int step; /* in the schedule, with its loops unrolled */
    int layer, buffer;
    uint32_t offset, size, rows, stride;
    bool writes;
} harness_access;

extern const harness_buffer harness_buffers[]; /* ends with a name of NULL */
extern const harness_access harness_accesses[]; /* ends with a step of -1 */

#endif
