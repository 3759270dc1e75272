#include "arenac_slots.h"

#include <string.h>

#include "arenac_seam.h"

static int run_stage(arenac_stage *stage, arenac_slot *slot)
{
    return stage != NULL ? stage(slot) : ARENAC_OK;
}

static bool both_taken(uint8_t taken, uint8_t given_back)
{
    return (uint8_t)(taken - given_back) == 2;
}

/* The slot that was acquired last, or first, of those that the application holds. NULL if it holds none. */
static arenac_slot *newest_held(arenac_port_state *state)
{
    return state->acquired != state->returned ? &state->slots[(state->acquired + 1) & 1] : NULL;
}

static arenac_slot *oldest_held(arenac_port_state *state)
{
    return state->acquired != state->returned ? &state->slots[state->returned & 1] : NULL;
}

static int start_transfer(const arenac_port *port, const void *far_end)
{
    arenac_slot *slot = newest_held(port->state);
    if (slot == NULL || slot->moving) {
        return ARENAC_ERROR_ORDER;
    }
    slot->far_end = far_end;
    ARENAC_TRY(port->transfer(slot));
    slot->moving = true;
    return ARENAC_OK;
}

static int finish_transfer(const arenac_port *port, arenac_slot *slot)
{
    const bool was_moving = slot->moving;
    slot->moving = false;
    return was_moving ? port->finish(slot) : ARENAC_OK;
}

void arenac_port_reset(const arenac_port *port)
{
    arenac_port_state *state = port->state;
    (void)memset(state, 0, sizeof *state);
    for (uint32_t i = 0; i < 2; i++) {
        state->slots[i].bytes = port->first_slot + i * port->slot_bytes;
        state->slots[i].job.tag = port->index;
        state->slots[i].written_by_cpu = true; /* start-up code may have written it */
    }
    state->direct = true;
    state->in_use = &state->slots[0];
}

void *arenac_input_direct(const arenac_port *port)
{
    port->state->direct = true;
    return port->first_slot;
}

void *arenac_input_acquire(const arenac_port *port)
{
    arenac_port_state *state = port->state;
    if (both_taken(state->acquired, state->consumed)) {
        return NULL;
    }
    if (state->direct) {
        state->direct = false;
        state->slots[0].written_by_cpu = true;
    }
    arenac_slot *slot = &state->slots[state->acquired & 1];
    if (slot->written_by_cpu) {
        slot->written_by_cpu = false;
        (void)run_stage(port->acquire, slot);
    }
    state->acquired++;
    return slot->bytes;
}

int arenac_input_fetch(const arenac_port *port, const void *source)
{
    return start_transfer(port, source);
}

int arenac_input_submit(const arenac_port *port, arenac_master writer)
{
    arenac_slot *slot = oldest_held(port->state);
    if (slot == NULL || (writer == ARENAC_CPU && slot->moving)) {
        return ARENAC_ERROR_ORDER;
    }
    if (writer == ARENAC_CPU) {
        slot->written_by_cpu = true;
    } else {
        ARENAC_TRY(finish_transfer(port, slot));
        ARENAC_TRY(run_stage(port->submit, slot));
    }
    arenac_barrier();
    port->state->returned++;
    return ARENAC_OK;
}

void arenac_input_abandon(const arenac_port *port)
{
    port->state->acquired = port->state->returned;
}

bool arenac_input_is_waiting(const arenac_port *port)
{
    return port->state->returned != port->state->consumed;
}

const void *arenac_output_latest(const arenac_port *port)
{
    return port->state->in_use != NULL ? port->state->in_use->bytes : port->first_slot;
}

const void *arenac_output_acquire(const arenac_port *port, arenac_master reader)
{
    arenac_port_state *state = port->state;
    if (!state->has_result) {
        return NULL;
    }
    state->has_result = false;
    state->in_use->written_by_cpu = reader == ARENAC_CPU;
    if (reader == ARENAC_DMA) {
        (void)run_stage(port->acquire, state->in_use);
        arenac_barrier();
    }
    state->acquired++;
    return state->in_use->bytes;
}

int arenac_output_drain(const arenac_port *port, void *destination, size_t capacity)
{
    const arenac_slot *slot = newest_held(port->state);
    if (slot != NULL && slot->written_by_cpu) { /* acquired for the CPU, so not cleaned */
        return ARENAC_ERROR_ORDER;
    }
    if (capacity < port->far_end_bytes || (uintptr_t)destination % port->far_end_alignment != 0) {
        return ARENAC_ERROR_BUFFER;
    }
    return start_transfer(port, destination);
}

int arenac_output_release(const arenac_port *port)
{
    arenac_slot *slot = oldest_held(port->state);
    if (slot == NULL) {
        return ARENAC_ERROR_ORDER;
    }
    const int status = finish_transfer(port, slot);
    port->state->returned++;
    return status;
}

static int choose_output_slots(const arenac_port *outputs, int count)
{
    for (int i = 0; i < count; i++) {
        if (both_taken(outputs[i].state->acquired, outputs[i].state->returned)) {
            return ARENAC_ERROR_NO_SLOT;
        }
    }
    for (int i = 0; i < count; i++) {
        arenac_port_state *state = outputs[i].state;
        state->has_result = false;
        state->in_use = &state->slots[state->acquired & 1];
    }
    return ARENAC_OK;
}

int arenac_begin_run(const arenac_port *inputs, int input_count, const arenac_port *outputs, int output_count)
{
    for (int i = 0; i < input_count; i++) {
        arenac_port_state *state = inputs[i].state;
        state->was_submitted = arenac_input_is_waiting(&inputs[i]);
        if (!state->was_submitted && !(state->direct && state->acquired == state->consumed)) {
            return ARENAC_ERROR_NO_INPUT;
        }
        state->in_use = &state->slots[state->was_submitted ? state->consumed & 1 : 0];
    }
    const uint32_t mask = arenac_lock(); /* a handler must not take the last result once its slot is chosen */
    const int status = choose_output_slots(outputs, output_count);
    arenac_unlock(mask);
    arenac_barrier();
    return status;
}

int arenac_end_run(const arenac_port *inputs, int input_count, const arenac_port *outputs, int output_count,
                   int status)
{
    arenac_barrier();
    for (int i = 0; i < input_count; i++) {
        if (inputs[i].state->was_submitted) {
            inputs[i].state->consumed++;
        }
    }
    for (int i = 0; i < output_count; i++) {
        outputs[i].state->has_result = status == ARENAC_OK;
    }
    return status;
}
