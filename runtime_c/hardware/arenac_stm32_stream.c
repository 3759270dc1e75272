/* The stream DMA (DMA1 and DMA2) of the STM32F4, F7 and H7. */
#include "arenac_dma.h"
#include "arenac_seam.h"

/* Register offsets from the controller's base address. Streams 4 to 7 have their flags in the next word. */
#define LISR 0x00u
#define LIFCR 0x08u

#define FLAG_TE (1u << 3)
#define FLAG_TC (1u << 5)
#define ALL_FLAGS 0x3Du

/* Register offsets from a stream's base address. */
#define CR 0x00u
#define NDTR 0x04u
#define PAR 0x08u
#define M0AR 0x0Cu
#define M1AR 0x10u
#define FCR 0x14u

#define CR_EN (1u << 0)
#define CR_TEIE (1u << 2)
#define CR_TCIE (1u << 4)
#define CR_TO_PERIPHERAL (1u << 6)
#define CR_MEMORY_TO_MEMORY (2u << 6)
#define CR_CIRC (1u << 8)
#define CR_PINC (1u << 9)
#define CR_MINC (1u << 10)
#define CR_PSIZE_SHIFT 11
#define CR_MSIZE_SHIFT 13
#define CR_HIGHEST_PRIORITY (3u << 16)
#define CR_DBM (1u << 18)
#define CR_CT (1u << 19)
#define CR_TRBUFF (1u << 20)
#define CR_CHSEL_SHIFT 25
#define FCR_HALF_THRESHOLD 1u
#define FCR_FULL_THRESHOLD 3u
#define FCR_DMDIS (1u << 2)

static uint32_t registers_of(const arenac_dma_channel *channel)
{
    return channel->controller + 0x10u + 0x18u * channel->number;
}

static uint32_t flag_shift(const arenac_dma_channel *channel)
{
    return 6 * (channel->number & 1) + 8 * (channel->number & 2);
}

static void clear_flags(const arenac_dma_channel *channel)
{
    arenac_write(channel->controller + LIFCR + (channel->number & 4), ALL_FLAGS << flag_shift(channel));
}

/* Routes the request, and starts a stream whose addresses, count and FIFO are set. `mode` holds bits of CR. */
static void enable(const arenac_dma_channel *channel, uint32_t mode, uint32_t item_bits)
{
    uint32_t control = mode | CR_MINC | item_bits << CR_PSIZE_SHIFT | item_bits << CR_MSIZE_SHIFT;
    control |= channel->interrupts ? CR_TCIE | CR_TEIE : 0;
    control |= channel->peripheral.buffered ? CR_TRBUFF : 0;
    if (channel->request_mux != 0) {
        arenac_write(channel->request_mux, channel->peripheral.request);
    } else {
        control |= channel->peripheral.request << CR_CHSEL_SHIFT;
    }
    arenac_write(registers_of(channel) + CR, control);
    arenac_write(registers_of(channel) + CR, control | CR_EN);
}

static uint32_t start(const arenac_dma_channel *channel, const arenac_dma_job *job)
{
    const uint32_t stream = registers_of(channel);
    const bool copies = channel->peripheral.data == 0;
    const uint32_t item_bits = copies ? arenac_dma_item_bits(job, 2) : channel->peripheral.item_bits;
    const uint32_t items = arenac_dma_items(job, item_bits);
    arenac_write(stream + PAR, copies ? job->source : channel->peripheral.data);
    arenac_write(stream + M0AR, copies ? job->destination : job->source);
    arenac_write(stream + NDTR, items);
    arenac_write(stream + FCR, copies ? FCR_DMDIS | FCR_FULL_THRESHOLD : 0);
    enable(channel, copies ? CR_MEMORY_TO_MEMORY | CR_PINC : CR_TO_PERIPHERAL, item_bits);
    return items << item_bits;
}

static int poll(const arenac_dma_channel *channel)
{
    const uint32_t flags = arenac_read(channel->controller + LISR + (channel->number & 4)) >> flag_shift(channel);
    return (flags & FLAG_TE) != 0u ? ARENAC_ERROR_BUS : (flags & FLAG_TC) != 0u ? ARENAC_OK : ARENAC_DMA_RUNNING;
}

static void stop(const arenac_dma_channel *channel)
{
    const uint32_t control = registers_of(channel) + CR;
    arenac_write(control, arenac_read(control) & ~(CR_EN | CR_TCIE | CR_TEIE));
    for (uint32_t polls = 0; arenac_read(control) & CR_EN && polls < ARENAC_DMA_POLL_LIMIT; polls++) {
    }
    clear_flags(channel);
}

const arenac_dma_driver arenac_stm32_stream = {start, poll, stop};

static void start_capture(const arenac_dma_channel *channel, arenac_double_buffer *pair, uint32_t first,
                          uint32_t second)
{
    const uint32_t stream = registers_of(channel), item_bits = channel->peripheral.item_bits;
    arenac_write(stream + PAR, channel->peripheral.data);
    arenac_write(stream + M0AR, first);
    arenac_write(stream + M1AR, second);
    arenac_write(stream + NDTR, pair->items);
    /* Use the FIFO for words: a camera sends them too fast for one bus access each. */
    arenac_write(stream + FCR, item_bits == 2 ? FCR_DMDIS | FCR_HALF_THRESHOLD : 0);
    enable(channel, CR_DBM | CR_CIRC | CR_HIGHEST_PRIORITY, item_bits);
}

static void aim(const arenac_dma_channel *channel, arenac_double_buffer *pair, uint32_t address)
{
    arenac_write(registers_of(channel) + (pair->in_second ? M0AR : M1AR), address);
}

static int acknowledge(const arenac_dma_channel *channel, const arenac_double_buffer *pair)
{
    const int status = poll(channel);
    (void)pair;
    if (status != ARENAC_DMA_RUNNING) {
        clear_flags(channel);
    }
    return status;
}

static bool is_in_second(const arenac_dma_channel *channel, const arenac_double_buffer *pair)
{
    (void)pair;
    return (arenac_read(registers_of(channel) + CR) & CR_CT) != 0;
}

const arenac_capture_driver arenac_stm32_stream_capture = {start_capture, aim, acknowledge, is_in_second};
