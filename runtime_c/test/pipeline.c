/* Uses the slots as a streaming application does: during each run, the next input arrives and the last output
 * leaves. Slots change between DMA and the CPU, since that is where cache calls matter. */
#include <string.h>

#include "harness.h"
#include "host/arenac_model.h"

#define FEWEST_FRAMES 6

static arenac_master master_of(int frame)
{
    return frame % FEWEST_FRAMES == 1 || frame % FEWEST_FRAMES == 2 ? ARENAC_CPU : ARENAC_DMA;
}

#if ARENAC_ON_CHIP

static void capture_band(int vector, int band)
{
    (void)band;
    harness_fail("capture needs a real source", vector);
}

#else

static int output_on_its_way;
static uint32_t bytes_arrived;
static int layers_shown;

static void supply_input(uint32_t index, void *bytes, uint32_t size)
{
    memcpy(bytes, model.inputs[index].buffer, size);
}

/* Collects the outputs' bytes in order, since a UART gets no output index, and a long output comes in parts. */
static void receive_output(bool is_layer, uint32_t tag, const void *bytes, uint32_t size)
{
    (void)tag;
    if (is_layer) {
        layers_shown++;
        return;
    }
    memcpy(model.outputs[output_on_its_way].buffer + bytes_arrived, bytes, size);
    bytes_arrived = (bytes_arrived + size) % model.outputs[output_on_its_way].bytes;
    output_on_its_way = (output_on_its_way + (bytes_arrived == 0)) % model.output_count;
}

/* Each value is the top of a sample. What the input has no room for is noise. */
static void feed_input(uint32_t size)
{
    const uint32_t kept = model.slots->value_bytes, sent = model.slots->sample_bytes;
    if (kept == 0) {
        arenac_model_feed(model.inputs[0].buffer, size);
        return;
    }
    for (uint32_t at = 0; at + kept <= size; at += kept) {
        uint8_t pair[8];
        memset(pair, (int)(at % 251), sizeof pair);
        memcpy(pair + sent - kept, model.inputs[0].buffer + at, kept);
        arenac_model_feed_samples(pair, model.slots->skips_right_channel ? 2 : 1, sent);
    }
}

/* Feeds the capture one band. A whole frame is followed by half of another, which stopping must discard. */
static void capture_band(int vector, int band)
{
    if (band == 0) {
        harness_require(model.slots->capture_start(), vector);
    }
    feed_input(harness_band_bytes(0));
    if (!model.slots->input_ready(0)) {
        harness_fail("a captured frame was not submitted", vector);
    }
    if (model.bands == 1) {
        feed_input(model.inputs[0].bytes / 2);
        model.slots->capture_stop();
    }
}

#endif

/* Starts to fill each input. Only the last wait on a channel can fail the test, so the order rotates. */
static void start_inputs(int frame, int vector, int band)
{
    const harness_slot_functions *slots = model.slots;
    for (int turn = 0; turn < model.input_count; turn++) {
        const int i = (turn + frame) % model.input_count;
        harness_port *port = &model.inputs[i];
        if (port->buffer != NULL) {
            harness_load(vector, i, band, port->buffer);
        }
        if (master_of(frame) == ARENAC_DMA && slots->capture_start != NULL) {
            continue;
        }
        const void *source = port->buffer != NULL ? port->buffer : harness_band(vector, i, band);
        void *slot = slots->input_acquire(i);
        harness_require(slot != NULL ? ARENAC_OK : ARENAC_ERROR_NO_SLOT, vector);
        if (master_of(frame) == ARENAC_CPU) {
            memcpy(slot, source, harness_band_bytes(i));
        } else {
            harness_require(slots->input_fetch != NULL ? slots->input_fetch(i, source) : slots->input_request(i),
                            vector);
        }
    }
}

static void submit_inputs(int frame, int vector, int band)
{
    if (master_of(frame) == ARENAC_DMA && model.slots->capture_start != NULL) {
        capture_band(vector, band);
        return;
    }
    for (int i = 0; i < model.input_count; i++) {
        harness_require(model.slots->input_submit(i, master_of(frame)), vector);
    }
}

static void start_outputs(int frame, int vector)
{
    const harness_slot_functions *slots = model.slots;
    for (int turn = 0; turn < model.output_count; turn++) {
        const int i = (turn + (slots->output_drain != NULL ? frame : 0)) % model.output_count;
        harness_port *port = &model.outputs[i];
        port->slot = slots->output_acquire(i, master_of(frame));
        harness_require(port->slot != NULL ? ARENAC_OK : ARENAC_ERROR_NO_SLOT, vector);
        if (master_of(frame) == ARENAC_DMA) {
            memset(port->buffer, 0xA0 + frame % 16, port->capacity);
            harness_require(slots->output_drain != NULL ? slots->output_drain(i, port->buffer, port->capacity)
                                                        : slots->output_send(i),
                            vector);
        }
    }
}

static void release_outputs(int frame, int vector)
{
    for (int i = 0; i < model.output_count; i++) {
        if (master_of(frame) == ARENAC_CPU) {
            harness_take_result(vector, i, model.outputs[i].slot);
        }
        harness_require(model.slots->output_release(i), vector);
        if (master_of(frame) == ARENAC_DMA) {
            harness_take_result(vector, i, model.outputs[i].buffer);
        }
    }
}

static struct {
    int frame, frames, vectors;
} stream;

/* Submits a band, or the whole input if it has no bands, and starts to fill the next. */
static void hand_over(int vector, int band)
{
    const int next = stream.frame + (band + 1) / model.bands;
    submit_inputs(stream.frame, vector, band);
    if (next < stream.frames) {
        start_inputs(next, next % stream.vectors, (band + 1) % model.bands);
    }
}

void harness_stream(int vectors)
{
    const int frames = vectors > FEWEST_FRAMES ? vectors : FEWEST_FRAMES;
    stream.frames = frames;
    stream.vectors = vectors;
    harness_next_band = hand_over;
#if !ARENAC_ON_CHIP
    arenac_model_connect(supply_input, receive_output);
    layers_shown = 0;
#endif
    harness_require(model.init(), 0);
    start_inputs(0, 0, 0);
    for (int frame = 0; frame < frames; frame++) {
        stream.frame = frame;
        hand_over(frame % vectors, 0);
        if (frame > 0 && frame % vectors == 0 && model.reset != NULL) { /* the vectors are one sequence */
            harness_require(model.reset(), 0);
        }
        harness_run_model(frame % vectors);
        if (frame > 0) {
            release_outputs(frame - 1, (frame - 1) % vectors);
        }
        start_outputs(frame, frame % vectors);
    }
    release_outputs(frames - 1, (frames - 1) % vectors);
#if !ARENAC_ON_CHIP
    if (layers_shown != 0 && layers_shown != frames * model.layer_count) {
        harness_fail("the second core was not shown every layer", vectors - 1);
    }
#endif
}
