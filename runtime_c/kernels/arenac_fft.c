#include "arenac_optimize.h"

#include <string.h>

#include "arenac_fft.h"

void arenac_fft(const arenac_fft_layer *layer, const void *input, void *output, void *scratch,
                const arenac_slice *slice)
{
    for (int32_t row = 0; row < slice->rows; row++) {
        /* Indexed by the number of passes still to come, so that the last one writes the output. */
        uint8_t *const places[2] = {(uint8_t *)output + row * layer->output_bytes, scratch};
        const uint8_t *from = (const uint8_t *)input + row * layer->input_bytes;
        if (layer->input_bytes < layer->used_bytes) {
            uint8_t *const padded = places[layer->count % 2];
            (void)memcpy(padded, from, (size_t)layer->input_bytes);
            (void)memset(padded + layer->input_bytes, 0, (size_t)(layer->used_bytes - layer->input_bytes));
            from = padded;
        }
        for (int32_t i = 0; i < layer->count; i++) {
            const arenac_fft_pass *const pass = &layer->passes[i];
            uint8_t *const to = places[(layer->count - 1 - i) % 2];
            pass->run(from, to, pass->table, pass);
            from = to;
        }
    }
}
