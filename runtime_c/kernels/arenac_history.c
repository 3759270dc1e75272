#include "arenac_optimize.h"

#include <string.h>

#include "arenac_history.h"

static int32_t least(int32_t first, int32_t second)
{
    return first < second ? first : second;
}

static int32_t wrapped(int32_t at, int32_t ring_size)
{
    return at < ring_size ? at : at - ring_size;
}

static uint8_t *append(uint8_t *to, const uint8_t *from, int32_t size)
{
    if (size > 0) {
        (void)memcpy(to, from, (size_t)size);
    }
    return &to[size];
}

void arenac_history(const arenac_history_layer *layer, const void *input, void *output, void *ring, void *position)
{
    const int32_t ring_size = layer->ring_size, kept = least(layer->new_size, ring_size);
    const uint8_t *from = input;
    uint8_t *to = output, *rows = ring;
    int32_t oldest;
    (void)memcpy(&oldest, position, sizeof oldest);
    for (int32_t block = 0; block < layer->blocks; block++) {
        to = append(to, from, layer->new_start);
        for (int32_t i = 0; i < layer->count; i++) {
            const int32_t at = wrapped(oldest + layer->recalled[i].start, ring_size), size = layer->recalled[i].size;
            const int32_t to_the_end = least(size, ring_size - at);
            to = append(append(to, &rows[at], to_the_end), rows, size - to_the_end);
        }
        to = append(to, &from[layer->new_start], layer->input_size - layer->new_start);

        const uint8_t *newest = &from[layer->new_start + layer->new_size - kept];
        const int32_t fitting = least(kept, ring_size - oldest);
        (void)append(&rows[oldest], newest, fitting);
        (void)append(rows, &newest[fitting], kept - fitting);
        from = &from[layer->input_size];
        rows = &rows[ring_size];
    }
    oldest = wrapped(oldest + kept, ring_size);
    (void)memcpy(position, &oldest, sizeof oldest);
}
