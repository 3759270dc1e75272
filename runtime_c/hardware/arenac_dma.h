/* Transfers on any bus master that has a driver. To port arenac to another chip, write an arenac_dma_driver. */
#ifndef ARENAC_DMA_H
#define ARENAC_DMA_H

#include "arenac_internal.h"

/* The number of polls before ARENAC_ERROR_TIMEOUT, if there is no wait hook. */
#ifndef ARENAC_DMA_POLL_LIMIT
#define ARENAC_DMA_POLL_LIMIT 20000000u
#endif

#define ARENAC_DMA_RUNNING 1

typedef struct arenac_dma_channel arenac_dma_channel;

/* One transfer. It must stay in place from arenac_dma_start() to arenac_dma_wait(). */
typedef struct {
    uint32_t destination, source; /* bus addresses; 0 stands for the channel's peripheral or core */
    uint32_t remaining;           /* bytes that the controller has not been given yet */
    uint32_t tag;                 /* the number of the input, output or layer */
    volatile int status;
} arenac_dma_job;

typedef struct {
    /* Starts on up to job->remaining bytes, on an idle channel, and returns how many it will move.
     * If channel->interrupts is set, the end of the transfer and an error must raise an interrupt. */
    uint32_t (*start)(const arenac_dma_channel *channel, const arenac_dma_job *job);
    /* Returns ARENAC_DMA_RUNNING, ARENAC_OK or ARENAC_ERROR_BUS, at once. */
    int (*poll)(const arenac_dma_channel *channel);
    /* Leaves the channel idle and its flags clear, whatever it was doing. */
    void (*stop)(const arenac_dma_channel *channel);
} arenac_dma_driver;

extern const arenac_dma_driver arenac_stm32_stream, arenac_stm32_mdma, arenac_stm32_channel, arenac_stm32_gpdma,
    arenac_second_core;

typedef struct {
    uint32_t address, next;
} arenac_link;

/* Two buffers that a peripheral fills in turn, without a gap. */
typedef struct {
    arenac_link links[2] ARENAC_ALIGNED(16); /* for a controller that reads its next buffer's address from memory */
    uint32_t items; /* in each */
    bool in_second; /* the one that was being filled at the last interrupt */
} arenac_double_buffer;

typedef struct {
    /* Starts on an idle channel. The end of each buffer and an error raise an interrupt. */
    void (*start)(const arenac_dma_channel *channel, arenac_double_buffer *pair, uint32_t first, uint32_t second);
    /* Gives the buffer that is not being filled another address. NULL if the two must be one ring. */
    void (*aim)(const arenac_dma_channel *channel, arenac_double_buffer *pair, uint32_t address);
    /* Like a driver's poll(), for the end of a buffer. It clears what it reports. */
    int (*acknowledge)(const arenac_dma_channel *channel, const arenac_double_buffer *pair);
    bool (*is_in_second)(const arenac_dma_channel *channel, const arenac_double_buffer *pair);
} arenac_capture_driver;

extern const arenac_capture_driver arenac_stm32_stream_capture, arenac_stm32_channel_capture,
    arenac_stm32_gpdma_capture;

#if ARENAC_ON_CHIP
#define ARENAC_CUSTOM_DRIVER(name) name
#else /* the user's registers have no model, so a plain copy with the same hostile timing stands in */
#define ARENAC_CUSTOM_DRIVER(name) arenac_model_driver
extern const arenac_dma_driver arenac_model_driver;
#endif

typedef struct {
    uint32_t address, size;
} arenac_bus_range;

typedef struct {
    uint32_t data;      /* its data register, or 0 if the channel copies memory */
    uint32_t request;   /* the number that selects its request */
    uint32_t item_bits; /* an item is 2^item_bits bytes */
    bool buffered;      /* the stream must set TRBUFF for it */
} arenac_peripheral;

typedef struct {
    arenac_dma_job *volatile running;
} arenac_dma_state;

struct arenac_dma_channel {
    const arenac_dma_driver *driver;
    uint32_t controller; /* the base address of its registers */
    uint32_t number; /* from 0, even where ST counts channels from 1 */
    uint32_t request_mux; /* this channel's DMAMUX register, or 0 */
    bool interrupts;
    arenac_peripheral peripheral;
    const arenac_bus_range *unreachable; /* ends with a size of 0 */
    const arenac_dma_hooks *hooks;
    arenac_dma_state *state;
};

/* log2 of the widest item, at most `most`, that suits both addresses' alignment and the remaining bytes. */
static inline uint32_t arenac_dma_item_bits(const arenac_dma_job *job, uint32_t most)
{
    while (((job->destination | job->source) & ((1u << most) - 1)) != 0 || job->remaining >> most == 0) {
        most--;
    }
    return most;
}

/* The number of items for a 16-bit count register. A partial count is a multiple of 4, to keep the alignment. */
static inline uint32_t arenac_dma_items(const arenac_dma_job *job, uint32_t item_bits)
{
    return job->remaining >> item_bits <= 65535 ? job->remaining >> item_bits : 65532;
}

void arenac_dma_reset(const arenac_dma_channel *channel);

/* Starts a transfer, after waiting for any other on the channel. NULL is the channel's peripheral or core. */
int arenac_dma_start(const arenac_dma_channel *channel, arenac_dma_job *job, const void *destination,
                     const void *source, uint32_t size);

int arenac_dma_wait(const arenac_dma_channel *channel, arenac_dma_job *job);

/* For the interrupt handler. It does nothing unless this channel has something to report. */
void arenac_dma_interrupt(const arenac_dma_channel *channel);

/* Sends the second core the address of a layer's output, and waits for its reply. */
int arenac_dma_show(const arenac_dma_channel *channel, uint32_t layer, const void *result, uint32_t size);

#endif
