#include "arenac_capture.h"

#include <string.h>

#include "arenac_seam.h"
#include "arenac_system.h"

void arenac_capture_stop(const arenac_capture *capture)
{
    const uint32_t mask = arenac_lock();
    arenac_dma_reset(capture->channel);
    if (capture->state->active) {
        capture->state->active = false;
        arenac_input_abandon(capture->port);
    }
    arenac_unlock(mask);
}

void arenac_capture_reset(const arenac_capture *capture)
{
    arenac_capture_stop(capture);
    capture->state->overruns = 0;
    capture->state->status = ARENAC_OK;
}

static void invalidate_ring(const arenac_capture *capture, const uint8_t *start, uint32_t size)
{
    if (capture->ring_is_cached) {
        arenac_cache_invalidate(start, size);
    }
}

int arenac_capture_start(const arenac_capture *capture)
{
    arenac_capture_state *state = capture->state;
    if (state->active || capture->port->state->acquired != capture->port->state->returned) {
        return ARENAC_ERROR_ORDER;
    }
    state->frame = arenac_input_acquire(capture->port);
    if (state->frame == NULL) {
        return ARENAC_ERROR_NO_SLOT;
    }
    const uint32_t bytes = capture->ring != NULL ? capture->half_ring_bytes : capture->chunk_bytes;
    const uint32_t first = arenac_bus_address(capture->ring != NULL ? capture->ring : state->frame, 2 * bytes);
    invalidate_ring(capture, capture->ring, 2 * bytes); /* CPU -> DMA: start-up code may have left dirty lines */
    state->chunk = 0;
    state->band = 0;
    state->pair.items = bytes >> capture->channel->peripheral.item_bits;
    state->pair.in_second = false;
    state->status = ARENAC_OK;
    state->active = true;
    arenac_barrier();
    capture->driver->start(capture->channel, &state->pair, first, first + bytes);
    return ARENAC_OK;
}

/* Ends a chunk that arrived in a slot. True if it ended a frame, and the next goes to another slot. */
static bool aim_idle_buffer(const arenac_capture *capture)
{
    arenac_capture_state *state = capture->state;
    const bool is_kept = state->chunk == 0 && state->next_frame != state->frame;
    if (state->chunk == 0) {
        state->frame = state->next_frame;
    }
    const uint8_t *target = state->frame + (state->chunk + 1) * capture->chunk_bytes;
    if (state->chunk + 1 == capture->chunks) {
        uint8_t *free_slot = arenac_input_acquire(capture->port);
        state->next_frame = free_slot != NULL ? free_slot : state->frame;
        target = state->next_frame;
    }
    capture->driver->aim(capture->channel, &state->pair, arenac_bus_address(target, capture->chunk_bytes));
    return is_kept;
}

static void copy_selection(const arenac_selection *selection, uint8_t *to, const uint8_t *from, uint32_t size)
{
    if (selection->stride == 0) {
        (void)memcpy(to, from, size);
        return;
    }
    for (uint32_t done = 0; done < size; done += selection->count) {
        for (uint32_t i = 0; i < selection->count; i++) {
            to[done + i] = from[selection->order[i]];
        }
        from += selection->stride;
    }
}

/* Ends a chunk that arrived in the ring. True if its frame has a slot. */
static bool copy_from_ring(const arenac_capture *capture, uint32_t chunk)
{
    arenac_capture_state *state = capture->state;
    const uint8_t *half = capture->ring + (state->pair.in_second ? 0 : capture->half_ring_bytes);
    if (chunk == 0 && state->frame == NULL) {
        state->frame = arenac_input_acquire(capture->port);
    }
    if (state->frame == NULL) {
        return false;
    }
    invalidate_ring(capture, half, capture->half_ring_bytes); /* DMA -> CPU: the chunk has arrived */
    copy_selection(&capture->selection, state->frame + chunk * capture->chunk_bytes, half, capture->chunk_bytes);
    state->frame = state->chunk != 0 ? state->frame : NULL;
    return true;
}

static bool fail(const arenac_capture *capture, int status)
{
    capture->state->overruns += status == ARENAC_ERROR_OVERRUN;
    arenac_capture_stop(capture);
    capture->state->status = status;
    return true;
}

static bool has_switched(const arenac_capture *capture)
{
    return capture->driver->is_in_second(capture->channel, &capture->state->pair) != capture->state->pair.in_second;
}

/* Handles the end of a chunk. True if the application should be notified of a frame or an error. */
static bool advance(const arenac_capture *capture)
{
    arenac_capture_state *state = capture->state;
    const int status =
        state->active ? capture->driver->acknowledge(capture->channel, &state->pair) : ARENAC_DMA_RUNNING;
    if (status == ARENAC_DMA_RUNNING) {
        return false;
    }
    if (status != ARENAC_OK || !has_switched(capture)) { /* or it has switched twice */
        return fail(capture, status != ARENAC_OK ? status : ARENAC_ERROR_OVERRUN);
    }
    const uint32_t chunk = state->chunk;
    state->pair.in_second = !state->pair.in_second;
    state->chunk = chunk + 1 < capture->chunks ? chunk + 1 : 0;
    const bool is_kept = capture->ring != NULL ? copy_from_ring(capture, chunk) : aim_idle_buffer(capture);
    if (has_switched(capture)) {
        return fail(capture, ARENAC_ERROR_OVERRUN); /* too late: an old chunk is being overwritten */
    }
    if (state->chunk != 0) {
        return false;
    }
    if (!is_kept && capture->bands != 0) {
        return fail(capture, ARENAC_ERROR_OVERRUN);
    }
    if (!is_kept) {
        state->overruns++;
        return false;
    }
    (void)arenac_input_submit(capture->port, capture->ring != NULL ? ARENAC_CPU : ARENAC_DMA);
    state->band++;
    if (capture->bands != 0 && state->band == capture->bands) {
        arenac_capture_stop(capture);
    }
    return true;
}

void arenac_capture_interrupt(const arenac_capture *capture)
{
    const uint32_t mask = arenac_lock(); /* handlers of several priorities may all come here */
    const bool has_news = advance(capture);
    arenac_unlock(mask);
    if (has_news && capture->channel->hooks->notify != NULL) {
        capture->channel->hooks->notify();
    }
}
