/* The GPDMA of the STM32U5 and H5, from non-secure code. */
#include "arenac_dma.h"
#include "arenac_seam.h"

/* Register offsets from a channel's base address. */
#define CLBAR 0x00u
#define CFCR 0x0Cu
#define CSR 0x10u
#define CCR 0x14u
#define CTR1 0x40u
#define CTR2 0x44u
#define CBR1 0x48u
#define CSAR 0x4Cu
#define CDAR 0x50u
#define CLLR 0x7Cu

/* Flags in CSR and CFCR. The same bits of CCR enable their interrupts. */
#define FLAG_TC (1u << 8)
#define FLAG_ERRORS (7u << 10) /* of a transfer, of loading a link, and of the settings */
#define FLAG_SUSP (1u << 13)
#define ALL_FLAGS (0x7Fu << 8)

#define CCR_EN (1u << 0)
#define CCR_RESET (1u << 1)
#define CCR_SUSP (1u << 2)
#define CCR_HIGHEST_PRIORITY (3u << 22)
#define CTR1_WIDTHS (1u << 0 | 1u << 16) /* times log2: SDW_LOG2 and DDW_LOG2 */
#define CTR1_SINC (1u << 3)
#define CTR1_DINC (1u << 19)
#define CTR1_BURSTS_OF_4 (3u << 4 | 3u << 20)
#define CTR1_SOURCE_ON_PORT_1 (1u << 14) /* port 0 is the one with a short way to the APB peripherals */
#define CTR1_DESTINATION_ON_PORT_1 (1u << 30)
#define CTR2_SWREQ (1u << 9)
#define CTR2_DREQ (1u << 10)
#define CLLR_LOADS_CDAR_AND_CLLR (1u << 27 | 1u << 16)
#define LINK_OFFSET 0xFFFFu /* CLLR has the lower half of a link's address, and CLBAR the upper */

#define LARGEST_BLOCK 65532u /* the count has 16 bits, and is in bytes */
#define LINK_BYTES 8u
#define POLLS_FOR_A_LINK 64u

static uint32_t registers_of(const arenac_dma_channel *channel)
{
    return channel->controller + 0x50u + 0x80u * channel->number;
}

static void enable(const arenac_dma_channel *channel, uint32_t priority)
{
    const uint32_t control = priority | (channel->interrupts ? FLAG_TC | FLAG_ERRORS : 0);
    arenac_write(registers_of(channel) + CCR, control);
    arenac_write(registers_of(channel) + CCR, control | CCR_EN);
}

static uint32_t start(const arenac_dma_channel *channel, const arenac_dma_job *job)
{
    const uint32_t registers = registers_of(channel);
    const bool copies = channel->peripheral.data == 0;
    const uint32_t item_bits = copies ? arenac_dma_item_bits(job, 2) : channel->peripheral.item_bits;
    const uint32_t size = job->remaining < LARGEST_BLOCK ? job->remaining >> item_bits << item_bits : LARGEST_BLOCK;
    const uint32_t mode = copies ? CTR1_DINC | CTR1_BURSTS_OF_4 | CTR1_DESTINATION_ON_PORT_1 : CTR1_SOURCE_ON_PORT_1;
    arenac_write(registers + CTR1, mode | CTR1_SINC | CTR1_WIDTHS * item_bits);
    arenac_write(registers + CTR2, copies ? CTR2_SWREQ : CTR2_DREQ | channel->peripheral.request);
    arenac_write(registers + CBR1, size);
    arenac_write(registers + CSAR, job->source);
    arenac_write(registers + CDAR, copies ? job->destination : channel->peripheral.data);
    arenac_write(registers + CLLR, 0);
    enable(channel, 0);
    return size;
}

static int poll(const arenac_dma_channel *channel)
{
    const uint32_t flags = arenac_read(registers_of(channel) + CSR);
    return (flags & FLAG_ERRORS) != 0u ? ARENAC_ERROR_BUS : (flags & FLAG_TC) != 0u ? ARENAC_OK : ARENAC_DMA_RUNNING;
}

static bool is_moving(uint32_t registers)
{
    return (arenac_read(registers + CCR) & CCR_EN) != 0 && (arenac_read(registers + CSR) & FLAG_SUSP) == 0;
}

/* Software cannot clear EN. It suspends the channel, and then resets it. */
static void stop(const arenac_dma_channel *channel)
{
    const uint32_t registers = registers_of(channel);
    if (is_moving(registers)) {
        arenac_write(registers + CCR, (arenac_read(registers + CCR) & ~CCR_EN) | CCR_SUSP);
        for (uint32_t polls = 0; is_moving(registers) && polls < ARENAC_DMA_POLL_LIMIT; polls++) {
        }
    }
    arenac_write(registers + CCR, CCR_RESET);
    arenac_write(registers + CFCR, ALL_FLAGS);
}

const arenac_dma_driver arenac_stm32_gpdma = {start, poll, stop};

/* Each buffer has a link, which holds its address and leads to the other. The count reloads itself. */
static void start_capture(const arenac_dma_channel *channel, arenac_double_buffer *pair, uint32_t first,
                          uint32_t second)
{
    const uint32_t registers = registers_of(channel), item_bits = channel->peripheral.item_bits;
    const uint32_t links = arenac_bus_address(pair->links, sizeof pair->links);
    const uint32_t to_first = CLLR_LOADS_CDAR_AND_CLLR | (links & LINK_OFFSET), to_second = to_first + LINK_BYTES;
    pair->links[0] = (arenac_link){first, to_second};
    pair->links[1] = (arenac_link){second, to_first};
    arenac_barrier();
    arenac_write(registers + CTR1, CTR1_DINC | CTR1_DESTINATION_ON_PORT_1 | CTR1_WIDTHS * item_bits);
    arenac_write(registers + CTR2, channel->peripheral.request);
    arenac_write(registers + CBR1, pair->items << item_bits);
    arenac_write(registers + CSAR, channel->peripheral.data);
    arenac_write(registers + CDAR, first);
    arenac_write(registers + CLBAR, links & ~LINK_OFFSET);
    arenac_write(registers + CLLR, to_second);
    enable(channel, CCR_HIGHEST_PRIORITY);
}

static void aim(const arenac_dma_channel *channel, arenac_double_buffer *pair, uint32_t address)
{
    (void)channel;
    pair->links[pair->in_second ? 0 : 1].address = address;
    arenac_barrier();
}

static bool is_in_second(const arenac_dma_channel *channel, const arenac_double_buffer *pair)
{
    (void)pair;
    return (arenac_read(registers_of(channel) + CLLR) & LINK_BYTES) == 0; /* the next link is the first */
}

static int acknowledge(const arenac_dma_channel *channel, const arenac_double_buffer *pair)
{
    const int status = poll(channel);
    if (status == ARENAC_OK) {
        arenac_write(registers_of(channel) + CFCR, FLAG_TC);
        /* The flag rises before the channel has loaded its next link. */
        for (uint32_t polls = 0; is_in_second(channel, pair) == pair->in_second && polls < POLLS_FOR_A_LINK; polls++) {
        }
    }
    return status;
}

const arenac_capture_driver arenac_stm32_gpdma_capture = {start_capture, aim, acknowledge, is_in_second};
