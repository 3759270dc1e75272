/* Fills an input's slots from a peripheral without a gap, with the stream DMA's double buffer.
 *
 * A frame is cut into equal chunks. While one is filled, the interrupt aims the other address register at the next.
 * So the next frame's slot is chosen as the last chunk begins. If none is free then, the next frame overwrites
 * this one, which counts as an overrun. A slot that a run is reading is never written.
 *
 * Where a slot holds a band of a frame, none may be lost. So an overrun ends capture, as does the last band. */
#ifndef ARENAC_CAPTURE_H
#define ARENAC_CAPTURE_H

#include "arenac_slots.h"

typedef struct {
    volatile uint32_t overruns;
    volatile int status; /* why capture stopped, if it did */
    volatile bool active;
    uint32_t frame, next_frame; /* bus addresses */
    uint32_t chunk, band;
    bool in_second_register;
} arenac_capture_state;

typedef struct {
    const arenac_dma_channel *channel;
    const arenac_port *port;
    uint32_t chunks, chunk_bytes;
    uint32_t bands; /* the bands in a frame; 0 if a slot holds a whole frame */
    arenac_capture_state *state;
} arenac_capture;

void arenac_capture_reset(const arenac_capture *capture);
int arenac_capture_start(const arenac_capture *capture);
void arenac_capture_stop(const arenac_capture *capture);
void arenac_capture_interrupt(const arenac_capture *capture);

#endif
