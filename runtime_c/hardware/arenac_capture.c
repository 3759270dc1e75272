#include "arenac_capture.h"

#include "arenac_seam.h"
#include "arenac_stm32_stream.h"

/* Acquires the free slot, and returns its bus address, or 0 if there is none. */
static uint32_t acquire(const arenac_capture *capture)
{
    const void *slot = arenac_input_acquire(capture->port);
    return slot != NULL ? arenac_bus_address(slot, capture->chunks * capture->chunk_bytes) : 0;
}

static void aim_idle_register(const arenac_capture *capture)
{
    arenac_capture_state *state = capture->state;
    uint32_t address = state->frame + (state->chunk + 1) * capture->chunk_bytes;
    if (state->chunk + 1 == capture->chunks) {
        const uint32_t free_slot = acquire(capture);
        address = state->next_frame = free_slot != 0 ? free_slot : state->frame;
    }
    const uint32_t idle = state->in_second_register ? STREAM_M0AR : STREAM_M1AR;
    arenac_write(arenac_stream_address(capture->channel) + idle, address);
}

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

int arenac_capture_start(const arenac_capture *capture)
{
    const arenac_dma_channel *channel = capture->channel;
    const uint32_t stream = arenac_stream_address(channel), item_bits = channel->peripheral.item_bits;
    arenac_capture_state *state = capture->state;
    if (state->active || capture->port->state->acquired != capture->port->state->returned) {
        return ARENAC_ERROR_ORDER;
    }
    if ((state->frame = acquire(capture)) == 0) {
        return ARENAC_ERROR_NO_SLOT;
    }
    state->chunk = state->band = 0;
    state->in_second_register = false;
    state->status = ARENAC_OK;
    arenac_write(stream + STREAM_PAR, channel->peripheral.data);
    arenac_write(stream + STREAM_M0AR, state->frame);
    aim_idle_register(capture);
    arenac_write(stream + STREAM_NDTR, capture->chunk_bytes >> item_bits);
    /* Use the FIFO for words: a camera sends them too fast for one bus access each. */
    arenac_write(stream + STREAM_FCR, item_bits == 2 ? STREAM_FCR_DMDIS | STREAM_FCR_HALF_THRESHOLD : 0);
    state->active = true;
    arenac_barrier();
    arenac_stream_enable(channel, STREAM_CR_DBM | STREAM_CR_CIRC | STREAM_CR_HIGHEST_PRIORITY, item_bits);
    return ARENAC_OK;
}

static bool is_in_second_register(const arenac_dma_channel *channel)
{
    return arenac_read(arenac_stream_address(channel) + STREAM_CR) & STREAM_CR_CT;
}

static bool fail(const arenac_capture *capture, int status)
{
    capture->state->overruns += status == ARENAC_ERROR_OVERRUN;
    arenac_capture_stop(capture);
    capture->state->status = status;
    return true;
}

/* Handles the end of a chunk. True if the application should be notified of a frame or an error. */
static bool advance(const arenac_capture *capture)
{
    const arenac_dma_channel *channel = capture->channel;
    arenac_capture_state *state = capture->state;
    const int status = state->active ? channel->driver->poll(channel) : ARENAC_DMA_RUNNING;
    if (status == ARENAC_DMA_RUNNING) {
        return false;
    }
    arenac_stream_clear_flags(channel);
    if (status != ARENAC_OK) {
        return fail(capture, status);
    }
    if (is_in_second_register(channel) == state->in_second_register) { /* the stream has switched buffers twice */
        return fail(capture, ARENAC_ERROR_OVERRUN);
    }
    state->in_second_register = !state->in_second_register;
    const bool frame_ended = ++state->chunk == capture->chunks;
    const bool is_kept = frame_ended && state->next_frame != state->frame;
    if (frame_ended && capture->bands != 0 && !is_kept) {
        return fail(capture, ARENAC_ERROR_OVERRUN);
    }
    if (frame_ended && capture->bands != 0 && ++state->band == capture->bands) {
        (void)arenac_input_submit(capture->port, ARENAC_DMA);
        arenac_capture_stop(capture);
        return true;
    }
    if (frame_ended) {
        state->overruns += is_kept ? 0u : 1u;
        state->frame = state->next_frame;
        state->chunk = 0;
    }
    aim_idle_register(capture); /* first, since it has a deadline */
    if (is_in_second_register(channel) != state->in_second_register) {
        return fail(capture, ARENAC_ERROR_OVERRUN); /* too late: an old chunk is being overwritten */
    }
    return is_kept && arenac_input_submit(capture->port, ARENAC_DMA) == ARENAC_OK;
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
