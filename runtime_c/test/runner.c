/* Runs the vectors of inputs.bin for `arenac run` and `arenac verify`.
 *
 * inputs.bin: three words (the number of vectors, whether to use the hardware model too, and whether to reset the
 * state after each run); then each vector's inputs.
 * results.bin: records, each of four words (kind, vector, index, size) and `size` bytes. */
#include <string.h>

#include "harness.h"

enum { RECORD_PASS, RECORD_CHECKSUMS, RECORD_TICKS, RECORD_OUTPUT };

static uint32_t header[3];

static void record(uint32_t kind, int vector, int index, const void *bytes, size_t size)
{
    const uint32_t words[4] = {kind, (uint32_t)vector, (uint32_t)index, (uint32_t)size};
    if (!platform_write(words, sizeof words) || !platform_write(bytes, words[3])) {
        harness_fail("cannot write results.bin", vector);
    }
}

const void *harness_input_of(int vector, int index, void *buffer)
{
    uint32_t position = sizeof header;
    buffer = model.bands > 1 ? harness_frame : buffer;
    for (int i = 0; i < model.input_count; i++) {
        position += model.inputs[i].bytes * (uint32_t)(vector + (i < index));
    }
    if (!platform_read(position, buffer, model.inputs[index].bytes)) {
        harness_fail("cannot read inputs.bin", vector);
    }
    return buffer;
}

void harness_layers_done(int vector)
{
    record(RECORD_PASS, vector, 0, harness_pass, strlen(harness_pass));
    record(RECORD_CHECKSUMS, vector, 0, model.checksums, (size_t)model.layer_count * sizeof *model.checksums);
    record(RECORD_TICKS, vector, 0, model.ticks, (size_t)model.layer_count * sizeof *model.ticks);
    if (header[2] && model.reset != NULL) {
        model.reset();
    }
}

void harness_take_result(int vector, int index, const void *bytes)
{
    record(RECORD_OUTPUT, vector, index, bytes, model.outputs[index].bytes);
}

int main(void)
{
    if (!platform_read(0, header, sizeof header)) {
        harness_fail("cannot read inputs.bin", 0);
    }
    harness_run_plain((int)header[0]);
    if (header[1] && model.run_on_hardware != NULL) {
        model.run_on_hardware((int)header[0]);
    }
    return 0;
}
