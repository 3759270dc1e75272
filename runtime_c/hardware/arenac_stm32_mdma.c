/* The STM32H7's MDMA, the only controller that reaches its TCMs. */
#include "arenac_dma.h"
#include "arenac_seam.h"

/* Register offsets from a channel's base address. */
#define CISR 0x00u
#define CIFCR 0x04u
#define CCR 0x0Cu
#define CTCR 0x10u
#define CBNDTR 0x14u
#define CSAR 0x18u
#define CDAR 0x1Cu
#define CBRUR 0x20u
#define CLAR 0x24u
#define CTBR 0x28u
#define CMAR 0x30u

#define CISR_TEIF (1u << 0)
#define CISR_CTCIF (1u << 1)
#define ALL_FLAGS 0x1Fu
#define CCR_EN (1u << 0)
#define CCR_TEIE (1u << 1)
#define CCR_CTCIE (1u << 2)
#define CCR_SWRQ (1u << 16)
#define CTCR_INCREMENT_BOTH (2u << 0 | 2u << 2)
#define CTCR_SIZES (1u << 4 | 1u << 6 | 1u << 8 | 1u << 10) /* times log2: SSIZE, DSIZE, SINCOS and DINCOS */
#define CTCR_128_BYTE_BUFFER (127u << 18)
#define CTCR_FULL_TRANSFER (3u << 28)
#define CTCR_SWRM (1u << 30)
#define CBNDTR_BRC_SHIFT 20
#define CTBR_SBUS (1u << 16)
#define CTBR_DBUS (1u << 17)

#define LARGEST_BLOCK 65536u
#define MOST_BLOCKS 4096u

static uint32_t registers_of(const arenac_dma_channel *channel)
{
    return channel->controller + 0x40u + 0x40u * channel->number;
}

static bool is_in_tcm(uint32_t address)
{
    return address >> 24 == 0x00 || address >> 24 == 0x20;
}

static uint32_t start(const arenac_dma_channel *channel, const arenac_dma_job *job)
{
    const uint32_t registers = registers_of(channel), item_bits = arenac_dma_item_bits(job, 2);
    const uint32_t control = channel->interrupts ? CCR_CTCIE | CCR_TEIE : 0;
    /* Split it into as few equal blocks as possible. The few bytes that remain go in a second transfer. */
    const uint32_t needed = (job->remaining - 1) / LARGEST_BLOCK + 1;
    const uint32_t blocks = needed < MOST_BLOCKS ? needed : MOST_BLOCKS;
    const uint32_t block = needed <= MOST_BLOCKS ? job->remaining / blocks >> item_bits << item_bits : LARGEST_BLOCK;
    arenac_write(registers + CCR, control);
    arenac_write(registers + CTCR, CTCR_SWRM | CTCR_FULL_TRANSFER | CTCR_128_BYTE_BUFFER | CTCR_INCREMENT_BOTH |
                                       CTCR_SIZES * item_bits);
    arenac_write(registers + CBNDTR, (blocks - 1) << CBNDTR_BRC_SHIFT | block);
    arenac_write(registers + CSAR, job->source);
    arenac_write(registers + CDAR, job->destination);
    arenac_write(registers + CBRUR, 0);
    arenac_write(registers + CLAR, 0);
    arenac_write(registers + CMAR, 0);
    arenac_write(registers + CTBR,
                 (is_in_tcm(job->source) ? CTBR_SBUS : 0) | (is_in_tcm(job->destination) ? CTBR_DBUS : 0));
    arenac_write(registers + CCR, control | CCR_EN);
    arenac_write(registers + CCR, control | CCR_EN | CCR_SWRQ);
    return blocks * block;
}

static int poll(const arenac_dma_channel *channel)
{
    const uint32_t flags = arenac_read(registers_of(channel) + CISR);
    return (flags & CISR_TEIF) != 0u ? ARENAC_ERROR_BUS : (flags & CISR_CTCIF) != 0u ? ARENAC_OK : ARENAC_DMA_RUNNING;
}

/* A channel that is stopped half-way sets CTCIF once it has emptied its buffer. */
static void stop(const arenac_dma_channel *channel)
{
    const uint32_t registers = registers_of(channel);
    const bool was_running = arenac_read(registers + CCR) & CCR_EN;
    arenac_write(registers + CCR, 0);
    for (uint32_t polls = 0; was_running && poll(channel) == ARENAC_DMA_RUNNING && polls < ARENAC_DMA_POLL_LIMIT;
         polls++) {
    }
    arenac_write(registers + CIFCR, ALL_FLAGS);
}

const arenac_dma_driver arenac_stm32_mdma = {start, poll, stop};
