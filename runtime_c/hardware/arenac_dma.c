#include "arenac_dma.h"

#include "arenac_seam.h"

/* Masks interrupts, unless the channel is polled and so has no handler. */
static uint32_t lock(const arenac_dma_channel *channel)
{
    return channel->interrupts ? arenac_lock() : 0;
}

static void unlock(const arenac_dma_channel *channel, uint32_t mask)
{
    if (channel->interrupts) {
        arenac_unlock(mask);
    }
}

static void end_job(const arenac_dma_channel *channel, int status)
{
    arenac_dma_job *job = channel->state->running;
    channel->state->running = NULL;
    arenac_barrier();
    if (job != NULL) {
        job->status = status;
    }
}

void arenac_dma_reset(const arenac_dma_channel *channel)
{
    const uint32_t mask = lock(channel);
    channel->driver->stop(channel);
    end_job(channel, ARENAC_ERROR_TIMEOUT);
    unlock(channel, mask);
}

static bool reaches(const arenac_dma_channel *channel, uint32_t address, uint32_t size)
{
    for (const arenac_bus_range *range = channel->unreachable; range->size != 0; range++) {
        if (address - range->address < range->size || range->address - address < size) {
            return false;
        }
    }
    return true;
}

static void start_next_part(const arenac_dma_channel *channel, arenac_dma_job *job)
{
    const uint32_t size = channel->driver->start(channel, job);
    job->destination += job->destination != 0 ? size : 0;
    job->source += job->source != 0 ? size : 0;
    job->remaining -= size;
}

/* Polls the running job, and starts its next part if it has one. True if the job has just ended. */
static bool advance(const arenac_dma_channel *channel)
{
    arenac_dma_job *job = channel->state->running;
    const int status = job != NULL ? channel->driver->poll(channel) : ARENAC_DMA_RUNNING;
    if (status == ARENAC_DMA_RUNNING) {
        return false;
    }
    channel->driver->stop(channel);
    if (status == ARENAC_OK && job->remaining != 0) {
        start_next_part(channel, job);
        return false;
    }
    end_job(channel, status);
    return true;
}

void arenac_dma_interrupt(const arenac_dma_channel *channel)
{
    const uint32_t mask = arenac_lock(); /* handlers of several priorities may all come here */
    const bool ended = advance(channel);
    arenac_unlock(mask);
    if (ended && channel->hooks->notify != NULL) {
        channel->hooks->notify();
    }
}

int arenac_dma_start(const arenac_dma_channel *channel, arenac_dma_job *job, const void *destination,
                     const void *source, uint32_t size)
{
    arenac_dma_job *earlier = channel->state->running;
    if (earlier == job) {
        return ARENAC_ERROR_ORDER;
    }
    if (earlier != NULL) {
        (void)arenac_dma_wait(channel, earlier); /* its owner gets the status */
    }
    job->destination = destination != NULL ? arenac_bus_address(destination, size) : 0;
    job->source = source != NULL ? arenac_bus_address(source, size) : 0;
    job->remaining = size;
    if ((destination != NULL && !reaches(channel, job->destination, size)) ||
        (source != NULL && !reaches(channel, job->source, size))) {
        return ARENAC_ERROR_UNREACHABLE;
    }
    const uint32_t mask = lock(channel);
    job->status = ARENAC_DMA_RUNNING;
    channel->state->running = job;
    arenac_barrier();
    start_next_part(channel, job);
    unlock(channel, mask);
    return ARENAC_OK;
}

int arenac_dma_wait(const arenac_dma_channel *channel, arenac_dma_job *job)
{
    for (uint32_t polls = 0; job->status == ARENAC_DMA_RUNNING; polls++) {
        if (!channel->interrupts && advance(channel)) {
            break;
        }
        if (channel->hooks->wait != NULL ? !channel->hooks->wait() : polls == ARENAC_DMA_POLL_LIMIT) {
            arenac_dma_reset(channel);
        }
        arenac_idle(channel->controller, channel->number);
    }
    arenac_barrier();
    return job->status;
}

int arenac_dma_show(const arenac_dma_channel *channel, uint32_t layer, const void *result, uint32_t size)
{
    arenac_dma_job job = {0, 0, 0, layer, ARENAC_OK};
    ARENAC_TRY(arenac_dma_start(channel, &job, NULL, result, size));
    return arenac_dma_wait(channel, &job);
}
