#include "arenac_stm32_stream.h"

#include "arenac_seam.h"

/* Register offsets from the controller's base address. Streams 4 to 7 have their flags in the next word. */
#define LISR 0x00u
#define LIFCR 0x08u

#define FLAG_TE (1u << 3)
#define FLAG_TC (1u << 5)
#define ALL_FLAGS 0x3Du

static uint32_t flag_shift(const arenac_dma_channel *channel)
{
    return 6 * (channel->number & 1) + 8 * (channel->number & 2);
}

void arenac_stream_clear_flags(const arenac_dma_channel *channel)
{
    arenac_write(channel->controller + LIFCR + (channel->number & 4), ALL_FLAGS << flag_shift(channel));
}

void arenac_stream_enable(const arenac_dma_channel *channel, uint32_t mode, uint32_t item_bits)
{
    uint32_t control = mode | STREAM_CR_MINC | item_bits << STREAM_CR_PSIZE_SHIFT | item_bits << STREAM_CR_MSIZE_SHIFT;
    control |= channel->interrupts ? STREAM_CR_TCIE | STREAM_CR_TEIE : 0;
    control |= channel->peripheral.buffered ? STREAM_CR_TRBUFF : 0;
    if (channel->request_mux != 0) {
        arenac_write(channel->request_mux, channel->peripheral.request);
    } else {
        control |= channel->peripheral.request << STREAM_CR_CHSEL_SHIFT;
    }
    arenac_write(arenac_stream_address(channel) + STREAM_CR, control);
    arenac_write(arenac_stream_address(channel) + STREAM_CR, control | STREAM_CR_EN);
}

static uint32_t start(const arenac_dma_channel *channel, const arenac_dma_job *job)
{
    const uint32_t stream = arenac_stream_address(channel);
    const bool copies = channel->peripheral.data == 0;
    const uint32_t item_bits = copies ? arenac_dma_item_bits(job, 2) : channel->peripheral.item_bits;
    const uint32_t items = arenac_dma_items(job, item_bits);
    arenac_write(stream + STREAM_PAR, copies ? job->source : channel->peripheral.data);
    arenac_write(stream + STREAM_M0AR, copies ? job->destination : job->source);
    arenac_write(stream + STREAM_NDTR, items);
    arenac_write(stream + STREAM_FCR, copies ? STREAM_FCR_DMDIS | STREAM_FCR_FULL_THRESHOLD : 0);
    arenac_stream_enable(channel, copies ? STREAM_CR_MEMORY_TO_MEMORY | STREAM_CR_PINC : STREAM_CR_TO_PERIPHERAL,
                         item_bits);
    return items << item_bits;
}

static int poll(const arenac_dma_channel *channel)
{
    const uint32_t flags = arenac_read(channel->controller + LISR + (channel->number & 4)) >> flag_shift(channel);
    return flags & FLAG_TE ? ARENAC_ERROR_BUS : flags & FLAG_TC ? ARENAC_OK : ARENAC_DMA_RUNNING;
}

static void stop(const arenac_dma_channel *channel)
{
    const uint32_t control = arenac_stream_address(channel) + STREAM_CR;
    arenac_write(control, arenac_read(control) & ~(STREAM_CR_EN | STREAM_CR_TCIE | STREAM_CR_TEIE));
    for (uint32_t polls = 0; arenac_read(control) & STREAM_CR_EN && polls < ARENAC_DMA_POLL_LIMIT; polls++) {
    }
    arenac_stream_clear_flags(channel);
}

const arenac_dma_driver arenac_stm32_stream = {start, poll, stop};
