#include "harness.h"

#include <string.h>

const char *harness_pass = "with inputs that the CPU filled";
void (*harness_observer)(int layer);
void (*harness_next_band)(int vector, int band);
static uint32_t layer_start;
static int calls;

void harness_print_number(uint32_t value)
{
    char digits[11] = {0};
    char *first = digits + 10;
    do {
        *--first = (char)('0' + value % 10);
    } while ((value /= 10) != 0);
    platform_print(first);
}

void harness_fail(const char *what, int vector)
{
    platform_print("FAILED: ");
    platform_print(what);
    platform_print(", on vector ");
    harness_print_number((uint32_t)vector);
    platform_print(", ");
    platform_print(harness_pass);
    platform_print("\n");
    platform_exit(1);
}

void harness_require(int status, int vector)
{
    if (status != ARENAC_OK) {
        harness_fail(arenac_status_name(status), vector);
    }
}

/* Adds a slice to its layer's checksum. Bytes are weighted by position, so slices can come in any order. */
void harness_note_slice(int layer, const void *output, const arenac_slice *slice)
{
    model.ticks[layer] += platform_ticks() - layer_start;
    const arenac_view *view = &model.layers[layer].view;
    const int32_t item = model.layers[layer].item_size;
    uint32_t sum = 0;
    for (int32_t y = slice->first_row; y < slice->first_row + slice->rows; y++) {
        for (int32_t x = 0; x < view->width; x++) {
            const uint8_t *pixel =
                (const uint8_t *)output + arenac_row_offset(view, y, slice->first_row) + x * view->pixel_stride;
            const int32_t position = ((y * view->width + x) * view->channels + slice->first_channel) * item;
            for (int32_t i = 0; i < slice->channels * item; i++) {
                const uint32_t mixed = (uint32_t)(position + i + 1) * 2654435761u;
                sum += pixel[i] * ((mixed ^ mixed >> 15) | 1);
            }
        }
    }
    model.checksums[layer] += sum;
    if (harness_observer != NULL) {
        harness_observer(layer);
    }
    if (model.after_call != NULL) {
        model.after_call(calls++);
    }
    layer_start = platform_ticks();
}

void harness_poison(const harness_range *ranges, void *const *arenas, int call)
{
    static const harness_range *next;
    for (next = call == 0 ? ranges : next; next->call == call; next++) {
        uint8_t *bytes = (uint8_t *)arenas[next->arena] + next->offset;
        for (uint32_t i = 0; i < next->size; i++) {
            bytes[i] = (uint8_t)(0xA5u + 29u * i);
        }
    }
}

void harness_run_model(int vector)
{
    memset(model.checksums, 0, (size_t)model.layer_count * sizeof *model.checksums);
    memset(model.ticks, 0, (size_t)model.layer_count * sizeof *model.ticks);
    if (harness_observer != NULL) {
        harness_observer(-1);
    }
    calls = 0;
    for (int band = 1; band <= model.bands; band++) {
        layer_start = platform_ticks();
        const int status = model.run();
        if (band == model.bands || status < 0) {
            harness_require(status, vector);
        } else if (status == ARENAC_NEXT_BAND) {
            harness_next_band(vector, band);
        } else {
            harness_fail("the run ended before the last band", vector);
        }
    }
    harness_layers_done(vector);
}

uint32_t harness_band_bytes(int index)
{
    return model.inputs[index].bytes / (uint32_t)model.bands;
}

const void *harness_band(int vector, int index, int band)
{
    return (const uint8_t *)harness_input_of(vector, index, NULL) + (uint32_t)band * harness_band_bytes(index);
}

void harness_load(int vector, int index, int band, void *buffer)
{
    const void *bytes = model.bands > 1 ? harness_band(vector, index, band) : harness_input_of(vector, index, buffer);
    if (bytes != buffer) {
        memcpy(buffer, bytes, harness_band_bytes(index));
    }
}

static void load_band(int vector, int band)
{
    harness_load(vector, 0, band, model.input(0));
}

void harness_run_plain(int vectors)
{
    harness_next_band = load_band;
    harness_require(model.init(), 0);
    for (int vector = 0; vector < vectors; vector++) {
        for (int i = 0; i < model.input_count; i++) {
            harness_load(vector, i, 0, model.input(i));
        }
        harness_run_model(vector);
        for (int i = 0; i < model.input_count && !model.shares_io; i++) { /* the outputs must outlive a refill */
            memset(model.input(i), 0x5A, harness_band_bytes(i));
        }
        for (int i = 0; i < model.output_count; i++) {
            harness_take_result(vector, i, model.output(i));
        }
    }
}
