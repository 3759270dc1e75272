/* The peripherals that DMA serves: which request each has, and how its data leaves its register. */
#include "arenac_model_parts.h"

#include <string.h>

static arenac_model_listener listening;
static uint32_t filled;

void arenac_model_require_route(arenac_controller *controller, bool to_sink, uint32_t data, uint32_t request)
{
    const arenac_model_peripheral *peripheral = to_sink ? arenac_model.board->sink : arenac_model.board->source;
    if (peripheral == NULL || data != peripheral->data || request != peripheral->request) {
        arenac_model_fault(NULL, "%s waits for request %u of the register at 0x%08X, which never comes",
                           controller->name, request, data);
    }
}

void arenac_model_listen(arenac_model_listener listener)
{
    listening = listener;
    filled = 0;
}

void arenac_model_stop_listening(arenac_controller *controller, uint32_t channel)
{
    if (controller == NULL || (controller == listening.controller && channel == listening.channel)) {
        listening.controller = NULL;
    }
}

static void deliver(const uint8_t *bytes, uint32_t size, uint32_t item)
{
    if (listening.controller != NULL && listening.item != item) {
        arenac_model_fault(NULL, "%s gives %u byte(s) for each request, and %s takes %u",
                           arenac_model.board->source->name, item, listening.controller->name, listening.item);
    }
    while (size != 0 && listening.controller != NULL) {
        const arenac_model_listener now = listening;
        const uint32_t room = now.size - filled, part = size < room ? size : room;
        const uint32_t address = now.buffer(now.controller, now.channel) + filled;
        uint8_t *target = arenac_model_bus_access(now.controller, address, part, true);
        if (target == NULL || arenac_model.dma == ARENAC_DMA_FAILS) {
            listening.controller = NULL;
            now.ended(now.controller, now.channel, false);
            return;
        }
        memcpy(target, bytes, part);
        arenac_model.bytes_moved += part;
        bytes += part;
        size -= part;
        filled = part == room ? 0 : filled + part;
        if (part == room) {
            now.ended(now.controller, now.channel, true);
        }
    }
}

void arenac_model_feed(const void *bytes, uint32_t size)
{
    const arenac_model_peripheral *source = arenac_model.board->source;
    if (source != NULL && source->kind >= ARENAC_MODEL_ADC) {
        arenac_model_feed_samples(bytes, size, 1);
    } else if (source != NULL) {
        deliver(bytes, size, source->item);
    }
}

void arenac_model_feed_samples(const void *samples, uint32_t count, uint32_t sample_bytes)
{
    const arenac_model_peripheral *source = arenac_model.board->source;
    if (source == NULL || source->kind < ARENAC_MODEL_ADC || (source->kind == ARENAC_MODEL_I2S && sample_bytes < 2)) {
        arenac_model_fault(NULL, "the source sends no samples of %u byte(s)", sample_bytes);
    }
    const uint32_t item = sample_bytes < source->item ? sample_bytes : source->item;
    for (const uint8_t *sample = samples; count != 0; count--, sample += sample_bytes) {
        for (uint32_t end = sample_bytes; end != 0; end -= item) { /* a narrow register gives the upper half first */
            deliver(sample + end - item, item, item);
        }
    }
}
