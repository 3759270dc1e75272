/* The STM32H7's BDMA, which reaches only the D3 domain. */
#include "arenac_dma.h"
#include "arenac_seam.h"

/* Register offsets from the controller's base address. Each channel has four flags. */
#define ISR 0x00u
#define IFCR 0x04u
#define FLAG_TC (1u << 1)
#define FLAG_TE (1u << 3)
#define ALL_FLAGS 0xFu

/* Register offsets from a channel's base address. With DIR at 0, CPAR is the source. */
#define CCR 0x00u
#define CNDTR 0x04u
#define CPAR 0x08u
#define CM0AR 0x0Cu

#define CCR_EN (1u << 0)
#define CCR_TCIE (1u << 1)
#define CCR_TEIE (1u << 3)
#define CCR_PINC (1u << 6)
#define CCR_MINC (1u << 7)
#define CCR_PSIZE_SHIFT 8
#define CCR_MSIZE_SHIFT 10
#define CCR_MEM2MEM (1u << 14)

static uint32_t registers_of(const arenac_dma_channel *channel)
{
    return channel->controller + 0x08u + 0x14u * channel->number;
}

static uint32_t start(const arenac_dma_channel *channel, const arenac_dma_job *job)
{
    const uint32_t registers = registers_of(channel), item_bits = arenac_dma_item_bits(job, 2);
    const uint32_t items = arenac_dma_items(job, item_bits);
    const uint32_t control = CCR_MEM2MEM | CCR_PINC | CCR_MINC | item_bits << CCR_PSIZE_SHIFT |
                             item_bits << CCR_MSIZE_SHIFT | (channel->interrupts ? CCR_TCIE | CCR_TEIE : 0);
    if (channel->request_mux != 0) {
        arenac_write(channel->request_mux, 0);
    }
    arenac_write(registers + CPAR, job->source);
    arenac_write(registers + CM0AR, job->destination);
    arenac_write(registers + CNDTR, items);
    arenac_write(registers + CCR, control);
    arenac_write(registers + CCR, control | CCR_EN);
    return items << item_bits;
}

static int poll(const arenac_dma_channel *channel)
{
    const uint32_t flags = arenac_read(channel->controller + ISR) >> 4 * channel->number;
    return flags & FLAG_TE ? ARENAC_ERROR_BUS : flags & FLAG_TC ? ARENAC_OK : ARENAC_DMA_RUNNING;
}

static void stop(const arenac_dma_channel *channel)
{
    const uint32_t control = registers_of(channel) + CCR;
    arenac_write(control, 0);
    for (uint32_t polls = 0; arenac_read(control) & CCR_EN && polls < ARENAC_DMA_POLL_LIMIT; polls++) {
    }
    arenac_write(channel->controller + IFCR, ALL_FLAGS << 4 * channel->number);
}

const arenac_dma_driver arenac_stm32_bdma = {start, poll, stop};
