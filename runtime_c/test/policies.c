/* Runs the plan under each way in which the cache and DMA may behave, and says where a fault happened. */
#include "harness.h"
#include "host/arenac_model.h"

#if ARENAC_ON_CHIP

void harness_run_on_hardware(int vectors)
{
    if (model.slots != NULL && model.slots->runs_on_chip) {
        harness_pass = "through the DMA slots";
        harness_stream(vectors);
    }
}

#else

#include <stdio.h>

static const struct {
    const char *name;
    arenac_cache_policy cache;
    arenac_dma_policy dma;
} passes[] = {
    {"with a cache that keeps its lines and late DMA", ARENAC_CACHE_KEEPS, ARENAC_DMA_LATE},
    {"with a cache that keeps its lines and early DMA", ARENAC_CACHE_KEEPS, ARENAC_DMA_EARLY},
    {"with a cache that evicts and late DMA", ARENAC_CACHE_EVICTS, ARENAC_DMA_LATE},
    {"with a cache that evicts and early DMA", ARENAC_CACHE_EVICTS, ARENAC_DMA_EARLY},
    {"with the cache off", ARENAC_CACHE_OFF, ARENAC_DMA_LATE},
    {"with random evictions and timing, seed 1", ARENAC_CACHE_RANDOM, ARENAC_DMA_RANDOM},
    {"with random evictions and timing, seed 2", ARENAC_CACHE_RANDOM, ARENAC_DMA_RANDOM},
    {"with random evictions and timing, seed 3", ARENAC_CACHE_RANDOM, ARENAC_DMA_RANDOM},
};

static const harness_access *next_access; /* NULL outside a run */
static bool in_layer;

static void check_accesses(int layer)
{
    if (layer < 0) {
        next_access = harness_accesses;
        return;
    }
    in_layer = true;
    for (const int step = next_access->step; next_access->step == step; next_access++) {
        const harness_buffer *buffer = &harness_buffers[next_access->buffer];
        const uint8_t *start = buffer->slot_in_use != NULL ? buffer->slot_in_use() : buffer->start;
        for (uint32_t row = 0; row < next_access->rows; row++) {
            arenac_model_cpu_access(start + next_access->offset + row * next_access->stride, next_access->size,
                                    next_access->writes);
        }
    }
    in_layer = false;
}

/* Names the buffer at an address. Of those that share it, the one whose lifetime is nearest to `step`. */
static const char *buffer_at(const void *byte, int step)
{
    const char *nearest = "a buffer of the application";
    int least = INT32_MAX;
    for (const harness_buffer *buffer = harness_buffers; buffer->name != NULL; buffer++) {
        const int distance = arenac_max(arenac_max(buffer->first_step - step, step - buffer->last_step), 0);
        if ((uintptr_t)byte - (uintptr_t)buffer->start < buffer->size && distance < least) {
            nearest = buffer->name;
            least = distance;
        }
    }
    return nearest;
}

static void explain(const void *byte)
{
    const int step = next_access != NULL ? next_access->step : -1;
    if (byte != NULL) {
        printf(" of %s", in_layer ? harness_buffers[next_access->buffer].name : buffer_at(byte, step));
    }
    if (step >= 0) {
        printf(", %s step %d (%s)", in_layer ? "in" : "on the way to", step, model.layers[next_access->layer].name);
    } else {
        printf(", %s", next_access == NULL ? "before the first run" : "after the last layer");
    }
    printf(", %s", harness_pass);
}

__attribute__((constructor)) static void watch_the_plan(void)
{
    harness_observer = check_accesses;
    arenac_model.explain = explain;
}

void harness_run_on_hardware(int vectors)
{
    for (int i = 0; model.slots != NULL && i < model.input_count + model.output_count; i++) {
        const bool is_input = i < model.input_count;
        const harness_port *port = is_input ? &model.inputs[i] : &model.outputs[i - model.input_count];
        arenac_model_map("a buffer of the test", port->buffer, port->capacity, 32,
                         is_input ? model.slots->source_memory : model.slots->destination_memory);
    }
    for (uint32_t i = 0; i < sizeof passes / sizeof *passes; i++) {
        harness_pass = passes[i].name;
        next_access = NULL;
        arenac_model_reset(passes[i].cache, passes[i].dma, i + 1);
        (model.slots != NULL ? harness_stream : harness_run_plain)(vectors);
    }
}

#endif
