/* The interfaces between the parts of the hardware model. */
#ifndef ARENAC_MODEL_PARTS_H
#define ARENAC_MODEL_PARTS_H

#include "arenac_model.h"

typedef const arenac_model_controller arenac_controller;

/* ---- arenac_model.c */

/* Reports something that would go wrong on the chip, and ends the program with status 1. `byte` may be NULL. */
void arenac_model_fault(const void *byte, const char *format, ...) __attribute__((noreturn, format(printf, 2, 3)));
uint32_t arenac_model_random(void);
/* The storage behind any register. */
uint32_t *arenac_model_register(uint32_t address);
void arenac_model_require_clock(const arenac_model_clock *clock, const char *user);
arenac_controller *arenac_model_controller_at(uint32_t address);
void arenac_model_raise_interrupt(void);

/* ---- arenac_model_mpu.c */

typedef enum { ARENAC_BY_DEFAULT_MAP, ARENAC_CACHED, ARENAC_UNCACHED, ARENAC_DEVICE, ARENAC_FORBIDDEN } arenac_mapping;
void arenac_model_reset_mpu(void);
/* The storage behind an MPU register. For a banked one, that of the selected region. */
uint32_t *arenac_model_mpu_register(uint32_t address);
void arenac_model_mpu_write(uint32_t address, uint32_t value);
arenac_mapping arenac_model_mapping(uint32_t address);

/* ---- arenac_model_memory.c */

void arenac_model_reset_memory(void);
/* Where a bus master finds bytes that it is about to read or write: in memory, behind the cache.
 * NULL if it does not reach them. It faults if the cache makes the access unsafe. */
uint8_t *arenac_model_bus_access(arenac_controller *controller, uint32_t address, uint32_t size, bool writes);
/* Cleans or invalidates whole lines, by their bus address. */
void arenac_model_maintain(bool cleans, uint32_t address, uint32_t size);

/* ---- arenac_model_dcache.c */

#define ARENAC_MODEL_DCACHE 0x40031400u
uint32_t arenac_model_dcache_read(uint32_t offset);
void arenac_model_dcache_write(uint32_t offset, uint32_t value);

/* ---- arenac_model_transfers.c */

typedef struct {
    arenac_controller *controller;
    uint32_t channel;
    uint32_t destination, source, size, tag; /* an address of 0 is the far side */
    void (*ended)(arenac_controller *controller, uint32_t channel, bool well);
} arenac_model_transfer;

void arenac_model_reset_transfers(void);
void arenac_model_begin(arenac_model_transfer transfer);
/* Cancels the channel's transfer. True if it had one. */
bool arenac_model_cancel(arenac_controller *controller, uint32_t channel);
/* The first of these addresses that a transfer in flight writes, or also reads. 0 if there is none. */
uint32_t arenac_model_in_flight(uint32_t address, uint32_t size, bool also_reads);

/* ---- arenac_model_peripherals.c */

/* A channel that takes from the source, into two buffers of `size` bytes in turn. */
typedef struct {
    arenac_controller *controller;
    uint32_t channel, item, size;
    uint32_t (*buffer)(arenac_controller *controller, uint32_t channel); /* the address of the current one */
    void (*ended)(arenac_controller *controller, uint32_t channel, bool well);
} arenac_model_listener;

/* Faults unless a channel with this data register and request serves the source, or the sink. */
void arenac_model_require_route(arenac_controller *controller, bool to_sink, uint32_t data, uint32_t request);
void arenac_model_listen(arenac_model_listener listener);
/* With a NULL controller, whichever channel listens stops. */
void arenac_model_stop_listening(arenac_controller *controller, uint32_t channel);

/* ---- One for each kind of controller. They spell out their own bit numbers, so as not to share a driver's mistake. */

void arenac_model_stream_write(arenac_controller *controller, uint32_t offset, uint32_t value);
void arenac_model_mdma_write(arenac_controller *controller, uint32_t offset, uint32_t value);
void arenac_model_channel_write(arenac_controller *controller, uint32_t offset, uint32_t value);
void arenac_model_gpdma_write(arenac_controller *controller, uint32_t offset, uint32_t value);
void arenac_model_gpdma_before_read(arenac_controller *controller, uint32_t offset);
void arenac_model_mailbox_write(arenac_controller *controller, uint32_t offset, uint32_t value);

#endif
