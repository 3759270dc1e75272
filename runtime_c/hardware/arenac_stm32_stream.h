/* The stream DMA (DMA1 and DMA2) of the STM32F4, F7 and H7. */
#ifndef ARENAC_STM32_STREAM_H
#define ARENAC_STM32_STREAM_H

#include "arenac_dma.h"

/* Register offsets from a stream's base address. */
#define STREAM_CR 0x00u
#define STREAM_NDTR 0x04u
#define STREAM_PAR 0x08u
#define STREAM_M0AR 0x0Cu
#define STREAM_M1AR 0x10u
#define STREAM_FCR 0x14u

#define STREAM_CR_EN (1u << 0)
#define STREAM_CR_TEIE (1u << 2)
#define STREAM_CR_TCIE (1u << 4)
#define STREAM_CR_TO_PERIPHERAL (1u << 6)
#define STREAM_CR_MEMORY_TO_MEMORY (2u << 6)
#define STREAM_CR_CIRC (1u << 8)
#define STREAM_CR_PINC (1u << 9)
#define STREAM_CR_MINC (1u << 10)
#define STREAM_CR_PSIZE_SHIFT 11
#define STREAM_CR_MSIZE_SHIFT 13
#define STREAM_CR_HIGHEST_PRIORITY (3u << 16)
#define STREAM_CR_DBM (1u << 18)
#define STREAM_CR_CT (1u << 19)
#define STREAM_CR_TRBUFF (1u << 20)
#define STREAM_CR_CHSEL_SHIFT 25
#define STREAM_FCR_HALF_THRESHOLD 1u
#define STREAM_FCR_FULL_THRESHOLD 3u
#define STREAM_FCR_DMDIS (1u << 2)

static inline uint32_t arenac_stream_address(const arenac_dma_channel *channel)
{
    return channel->controller + 0x10u + 0x18u * channel->number;
}

void arenac_stream_clear_flags(const arenac_dma_channel *channel);

/* Routes the request, and starts a stream whose addresses, count and FIFO are set. `mode` holds bits of CR. */
void arenac_stream_enable(const arenac_dma_channel *channel, uint32_t mode, uint32_t item_bits);

#endif
