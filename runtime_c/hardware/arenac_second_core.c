/* A second core as one more bus master. Its "registers" are mailboxes in uncached memory. */
#include "arenac_dma.h"
#include "arenac_mailbox.h"
#include "arenac_seam.h"

#define FIELD(channel, name) \
    ((channel)->controller + (channel)->number * (uint32_t)sizeof(arenac_mailbox) + \
     (uint32_t)offsetof(arenac_mailbox, name))

static uint32_t start(const arenac_dma_channel *channel, const arenac_dma_job *job)
{
    arenac_write(FIELD(channel, destination), job->destination);
    arenac_write(FIELD(channel, source), job->source);
    arenac_write(FIELD(channel, size), job->remaining);
    arenac_write(FIELD(channel, tag), job->tag);
    arenac_write(FIELD(channel, request), arenac_read(FIELD(channel, reply)) + 1);
    arenac_barrier();
    arenac_write(FIELD(channel, asking), ARENAC_MAILBOX_ASKING);
    return job->remaining;
}

static int poll(const arenac_dma_channel *channel)
{
    return arenac_read(FIELD(channel, reply)) == arenac_read(FIELD(channel, request)) ? ARENAC_OK : ARENAC_DMA_RUNNING;
}

static void stop(const arenac_dma_channel *channel)
{
    arenac_write(FIELD(channel, asking), 0);
    arenac_barrier();
}

const arenac_dma_driver arenac_second_core = {start, poll, stop};
