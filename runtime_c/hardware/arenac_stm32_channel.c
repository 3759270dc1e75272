/* The channel DMA of the STM32L4, G4 and G0. The H7's BDMA has the same registers. */
#include "arenac_dma.h"
#include "arenac_seam.h"

/* Register offsets from the controller's base address. Each channel has four bits in each. */
#define ISR 0x00u
#define IFCR 0x04u
#define CSELR 0xA8u /* selects the requests on a chip without a DMAMUX */

/* The fourth flag sums up the others. By an erratum, clearing it on a running channel can lose an error. */
#define FLAG_TC (1u << 1)
#define FLAG_HT (1u << 2)
#define FLAG_TE (1u << 3)
#define ALL_FLAGS (FLAG_TC | FLAG_HT | FLAG_TE)

/* Register offsets from a channel's base address. With DIR at 0, CPAR is the source. */
#define CCR 0x00u
#define CNDTR 0x04u
#define CPAR 0x08u
#define CMAR 0x0Cu

#define CCR_EN (1u << 0)
#define CCR_TCIE (1u << 1)
#define CCR_HTIE (1u << 2)
#define CCR_TEIE (1u << 3)
#define CCR_TO_PERIPHERAL (1u << 4)
#define CCR_CIRC (1u << 5)
#define CCR_PINC (1u << 6)
#define CCR_MINC (1u << 7)
#define CCR_PSIZE_SHIFT 8
#define CCR_MSIZE_SHIFT 10
#define CCR_HIGHEST_PRIORITY (3u << 12)
#define CCR_MEM2MEM (1u << 14)

static uint32_t registers_of(const arenac_dma_channel *channel)
{
    return channel->controller + 0x08u + 0x14u * channel->number;
}

static uint32_t flags_of(const arenac_dma_channel *channel)
{
    return (arenac_read(channel->controller + ISR) >> 4 * channel->number) & ALL_FLAGS;
}

static void route_request(const arenac_dma_channel *channel)
{
    if (channel->request_mux != 0) {
        arenac_write(channel->request_mux, channel->peripheral.request);
        return;
    }
    if (channel->peripheral.data != 0) {
        const uint32_t selection = channel->controller + CSELR, shift = 4 * channel->number;
        const uint32_t mask = arenac_lock(); /* the application's channels share the register */
        arenac_write(selection, (arenac_read(selection) & ~(0xFu << shift)) | channel->peripheral.request << shift);
        arenac_unlock(mask);
    }
}

/* Starts a channel whose addresses and count are set. `mode` holds bits of CCR. */
static void enable(const arenac_dma_channel *channel, uint32_t mode, uint32_t item_bits)
{
    const uint32_t control = mode | CCR_MINC | item_bits << CCR_PSIZE_SHIFT | item_bits << CCR_MSIZE_SHIFT |
                             (channel->interrupts ? CCR_TCIE | CCR_TEIE : 0);
    route_request(channel);
    arenac_write(registers_of(channel) + CCR, control);
    arenac_write(registers_of(channel) + CCR, control | CCR_EN);
}

static uint32_t start(const arenac_dma_channel *channel, const arenac_dma_job *job)
{
    const uint32_t registers = registers_of(channel);
    const bool copies = channel->peripheral.data == 0;
    const uint32_t item_bits = copies ? arenac_dma_item_bits(job, 2) : channel->peripheral.item_bits;
    const uint32_t items = arenac_dma_items(job, item_bits);
    arenac_write(registers + CPAR, copies ? job->source : channel->peripheral.data);
    arenac_write(registers + CMAR, copies ? job->destination : job->source);
    arenac_write(registers + CNDTR, items);
    enable(channel, copies ? CCR_MEM2MEM | CCR_PINC : CCR_TO_PERIPHERAL, item_bits);
    return items << item_bits;
}

static int poll(const arenac_dma_channel *channel)
{
    const uint32_t flags = flags_of(channel);
    return (flags & FLAG_TE) != 0u ? ARENAC_ERROR_BUS : (flags & FLAG_TC) != 0u ? ARENAC_OK : ARENAC_DMA_RUNNING;
}

static void stop(const arenac_dma_channel *channel)
{
    const uint32_t control = registers_of(channel) + CCR;
    arenac_write(control, arenac_read(control) & ~(CCR_EN | CCR_TCIE | CCR_HTIE | CCR_TEIE));
    for (uint32_t polls = 0; arenac_read(control) & CCR_EN && polls < ARENAC_DMA_POLL_LIMIT; polls++) {
    }
    arenac_write(channel->controller + IFCR, ALL_FLAGS << 4 * channel->number);
}

const arenac_dma_driver arenac_stm32_channel = {start, poll, stop};

/* The two buffers are the halves of one circular transfer, so they cannot be aimed elsewhere. */
static void start_capture(const arenac_dma_channel *channel, arenac_double_buffer *pair, uint32_t first,
                          uint32_t second)
{
    const uint32_t registers = registers_of(channel);
    (void)second;
    arenac_write(registers + CPAR, channel->peripheral.data);
    arenac_write(registers + CMAR, first);
    arenac_write(registers + CNDTR, 2 * pair->items);
    enable(channel, CCR_CIRC | CCR_HTIE | CCR_HIGHEST_PRIORITY, channel->peripheral.item_bits);
}

static int acknowledge(const arenac_dma_channel *channel, const arenac_double_buffer *pair)
{
    const uint32_t flags = flags_of(channel);
    (void)pair;
    arenac_write(channel->controller + IFCR, flags << 4 * channel->number);
    if (flags == (FLAG_HT | FLAG_TC)) {
        return ARENAC_ERROR_OVERRUN;
    }
    return (flags & FLAG_TE) != 0u ? ARENAC_ERROR_BUS : flags != 0 ? ARENAC_OK : ARENAC_DMA_RUNNING;
}

static bool is_in_second(const arenac_dma_channel *channel, const arenac_double_buffer *pair)
{
    return arenac_read(registers_of(channel) + CNDTR) <= pair->items;
}

const arenac_capture_driver arenac_stm32_channel_capture = {start_capture, NULL, acknowledge, is_in_second};
