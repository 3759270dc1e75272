/* A hostile model of the hardware, behind arenac_seam.h, for running generated code on a PC.
 * A build for a PC compiles it as part of arenac_system.c. A build for a chip does not read it.
 *
 * The program's own bytes are what the CPU sees through a cache that holds every line. Beside each cached buffer,
 * the model keeps what is really in memory, which is all that DMA sees. */
#ifndef ARENAC_MODEL_H
#define ARENAC_MODEL_H

#include "arenac_internal.h"

typedef enum {
    ARENAC_CACHE_KEEPS,  /* no dirty line reaches memory unless it is cleaned */
    ARENAC_CACHE_EVICTS, /* lines leave the cache as soon as a layer has used them */
    ARENAC_CACHE_RANDOM,
    ARENAC_CACHE_OFF     /* and maintenance is a fault */
} arenac_cache_policy;

typedef enum {
    ARENAC_DMA_LATE,  /* a transfer happens only when the program waits for it */
    ARENAC_DMA_EARLY, /* it happens the moment it starts */
    ARENAC_DMA_RANDOM,
    ARENAC_DMA_FAILS, /* it ends in a bus error */
    ARENAC_DMA_HANGS
} arenac_dma_policy;

typedef struct {
    uint32_t address, mask; /* 0 if there is nothing to turn on */
} arenac_model_clock;

typedef struct {
    const char *name;
    uint32_t address, size;
    bool cached;
    bool needs_region; /* external RAM, which the default map makes Device memory */
    arenac_model_clock clock;
} arenac_model_memory;

typedef enum {
    ARENAC_MODEL_STM32_STREAM,
    ARENAC_MODEL_STM32_MDMA,
    ARENAC_MODEL_STM32_CHANNEL,
    ARENAC_MODEL_STM32_GPDMA,
    ARENAC_MODEL_SECOND_CORE,
    ARENAC_MODEL_CUSTOM
} arenac_model_kind;

typedef struct {
    const char *name;
    arenac_model_kind kind;
    uint32_t address;
    uint32_t reaches; /* a bit for each of the board's memories */
    bool memory_to_memory;
    uint32_t request_mux; /* channel 0's DMAMUX register, or 0 */
    arenac_model_clock clock;
} arenac_model_controller;

typedef struct {
    const char *name;
    enum { ARENAC_MODEL_SERIAL, ARENAC_MODEL_CAMERA, ARENAC_MODEL_ADC, ARENAC_MODEL_SAI, ARENAC_MODEL_I2S } kind;
    uint32_t data, request;
    uint32_t item; /* the bytes of one transfer; for samples, the most */
} arenac_model_peripheral;

typedef struct {
    const arenac_model_memory *memories;
    size_t memory_count;
    size_t application_memory;
    bool has_stm32_dcache; /* in place of a cache in the core */
    const arenac_model_controller *controllers;
    size_t controller_count;
    const arenac_model_peripheral *source, *sink; /* or NULL */
} arenac_model_board;

typedef struct {
    const arenac_model_board *board;
    arenac_cache_policy cache;
    arenac_dma_policy dma;
    /* Since the last reset. */
    uint32_t transfers, lines_maintained;
    uint64_t bytes_moved;
    /* If set, prints what the program was doing with the byte that a fault is about, which may be NULL. */
    void (*explain)(const void *byte);
    /* If set, is called after each write to a register of the MPU, to look at every moment of a change. */
    void (*after_mpu_write)(void);
} arenac_model_state;

extern arenac_model_state arenac_model;

/* Generated code calls this before main(). The handler, if any, stands for the application's DMA vectors. */
void arenac_model_use_board(const arenac_model_board *board, void (*interrupt_handler)(void));

/* Puts a buffer into one of the board's memories, by name, or with NULL into the application's.
 * In cached memory, `start` and `size` are whole cache lines. A buffer that DMA meets unmapped counts as uncached. */
void arenac_model_map(const char *name, void *start, uint32_t size, uint32_t alignment, const char *memory);
/* Like arenac_model_map(), for flash: the bytes keep their content, and have a fixed address. */
void arenac_model_map_flash(const char *name, void *start, uint32_t size, uint32_t address, const char *memory);

/* Resets the model as at power-up: clocks and the MPU are off, and mapped buffers hold noise, in dirty lines. */
void arenac_model_reset(arenac_cache_policy cache, arenac_dma_policy dma, uint32_t seed);

/* Faults if it would be unsafe for the CPU to read, or write, these bytes now. */
void arenac_model_cpu_access(const void *start, uint32_t size, bool writes);

/* Transfers that have started and not ended. */
uint32_t arenac_model_transfers_in_flight(void);

/* Bytes arrive at the peripheral that is being captured, with the interrupts that they cause. */
void arenac_model_feed(const void *bytes, uint32_t size);
/* Samples of 1, 2 or 4 bytes arrive at an ADC, SAI or I2S that is set to that size. Over I2S, the left and the right
 * channel take turns, even from one microphone. It faults if the transfers have another width. */
void arenac_model_feed_samples(const void *samples, uint32_t count, uint32_t sample_bytes);

/* The far side of transfers to a peripheral or the second core, and from the second core. `tag` is the number of
 * the input, output or layer, where the far side is told it. */
typedef void arenac_model_sink(bool is_layer, uint32_t tag, const void *bytes, uint32_t size);
typedef void arenac_model_source(uint32_t tag, void *bytes, uint32_t size);
void arenac_model_connect(arenac_model_source *source, arenac_model_sink *sink);

#endif
