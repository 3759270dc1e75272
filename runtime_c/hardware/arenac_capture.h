/* Fills an input's slots from a peripheral. The controller never stops between frames, so it misses nothing.
 *
 * A frame is cut into equal chunks, which arrive in two buffers in turn, in one of two ways:
 * - The buffers are parts of the slots, and the interrupt aims the idle one at the next chunk. So the next frame's slot
 *   is chosen as the last chunk begins. If none is free then, the next frame overwrites this one.
 * - The buffers are the halves of a ring, and the interrupt copies each chunk into the slot. So a frame needs its slot
 *   only when its first chunk has ended. If none is free then, the frame is dropped.
 * Either loss counts as an overrun. A slot that a run is reading is never written.
 *
 * Where a slot holds a band of a frame, none may be lost. So an overrun ends capture, as does the last band. */
#ifndef ARENAC_CAPTURE_H
#define ARENAC_CAPTURE_H

#include "arenac_slots.h"

typedef struct {
    arenac_double_buffer pair;
    volatile uint32_t overruns;
    volatile int status; /* why capture stopped, if it did */
    volatile bool active;
    uint8_t *frame, *next_frame; /* slots */
    uint32_t chunk, band;
} arenac_capture_state;

/* Of every `stride` bytes that arrive, the slot gets `count`, in this order. With a stride of 0, it gets them all. */
typedef struct {
    uint8_t stride, count, order[4];
} arenac_selection;

typedef struct {
    const arenac_capture_driver *driver;
    const arenac_dma_channel *channel;
    const arenac_port *port;
    uint32_t chunks, chunk_bytes; /* as they are in a slot */
    uint32_t bands;               /* the bands in a frame; 0 if a slot holds a whole frame */
    const uint8_t *ring;          /* or NULL */
    uint32_t half_ring_bytes;
    bool ring_is_cached;
    arenac_selection selection;
    arenac_capture_state *state;
} arenac_capture;

void arenac_capture_reset(const arenac_capture *capture);
int arenac_capture_start(const arenac_capture *capture);
void arenac_capture_stop(const arenac_capture *capture);
void arenac_capture_interrupt(const arenac_capture *capture);

#endif
