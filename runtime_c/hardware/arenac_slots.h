/* Keeps track of who holds the two slots of each input and output.
 *
 * The generated code supplies the cache calls and transfers for each stage, as the plan derived them. Each counter
 * has one writer, so an interrupt handler may acquire, submit and release while net_run() is at work. */
#ifndef ARENAC_SLOTS_H
#define ARENAC_SLOTS_H

#include "arenac_dma.h"

typedef struct {
    uint8_t *bytes;
    const void *far_end; /* the source or the destination of our driver's transfer */
    arenac_dma_job job;
    bool moving;
    bool written_by_cpu;
} arenac_slot;

/* The counters wrap around, and the lowest bit of each is the index of a slot. */
typedef struct {
    arenac_slot slots[2];
    volatile uint8_t acquired;
    volatile uint8_t returned; /* submitted or released */
    volatile uint8_t consumed; /* inputs that a run has finished with */
    volatile bool direct;      /* an input is filled through net_input() */
    volatile bool has_result;  /* an output has a result that nobody has acquired */
    arenac_slot *in_use;       /* the slot of this run, or of the last one */
    bool was_submitted;
} arenac_port_state;

typedef int arenac_stage(arenac_slot *slot);

/* An input or output. A stage function is NULL if there is nothing to do at that stage. */
typedef struct {
    arenac_port_state *state;
    uint32_t index;
    uint8_t *first_slot;
    uint32_t slot_bytes;
    uint32_t far_end_bytes, far_end_alignment; /* the size and alignment that a destination needs */
    arenac_stage *acquire, *transfer, *finish, *submit;
} arenac_port;

void arenac_port_reset(const arenac_port *port);

void *arenac_input_direct(const arenac_port *port);
void *arenac_input_acquire(const arenac_port *port);
int arenac_input_fetch(const arenac_port *port, const void *source);
int arenac_input_submit(const arenac_port *port, arenac_master writer);
/* Releases the slots that were acquired and not submitted. */
void arenac_input_abandon(const arenac_port *port);
bool arenac_input_is_waiting(const arenac_port *port);

const void *arenac_output_latest(const arenac_port *port);
const void *arenac_output_acquire(const arenac_port *port, arenac_master reader);
int arenac_output_drain(const arenac_port *port, void *destination, size_t capacity);
int arenac_output_release(const arenac_port *port);

/* Around a run: chooses each port's `in_use` slot, and then gives the inputs' slots back. */
int arenac_begin_run(const arenac_port *inputs, int input_count, const arenac_port *outputs, int output_count);
int arenac_end_run(const arenac_port *inputs, int input_count, const arenac_port *outputs, int output_count,
                   int status);

#endif
