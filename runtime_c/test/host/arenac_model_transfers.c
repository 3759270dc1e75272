/* The transfers in flight, on all controllers, and when they happen. */
#include "arenac_model_parts.h"

#include <string.h>

#include "hardware/arenac_dma.h"
#include "hardware/arenac_mailbox.h"
#include "hardware/arenac_seam.h"

#define MAX_TRANSFERS 64

static arenac_model_transfer in_flight[MAX_TRANSFERS];
static uint32_t flying;
static arenac_model_source *far_source;
static arenac_model_sink *far_sink;

void arenac_model_connect(arenac_model_source *source, arenac_model_sink *sink)
{
    far_source = source;
    far_sink = sink;
}

void arenac_model_reset_transfers(void)
{
    flying = 0;
    arenac_model_stop_listening(NULL, 0);
}

uint32_t arenac_model_transfers_in_flight(void)
{
    return flying;
}

static uint32_t overlap(uint32_t a, uint32_t a_size, uint32_t b, uint32_t b_size)
{
    return a == 0 || b == 0 ? 0 : a - b < b_size ? a : b - a < a_size ? b : 0;
}

uint32_t arenac_model_in_flight(uint32_t address, uint32_t size, bool also_reads)
{
    uint32_t found = 0;
    for (const arenac_model_transfer *each = in_flight; found == 0 && each < in_flight + flying; each++) {
        found = overlap(address, size, each->destination, each->size);
        found = found == 0 && also_reads ? overlap(address, size, each->source, each->size) : found;
    }
    return found;
}

/* Checks both ends of a transfer, and copies the bytes if `moves`. False if the controller cannot reach one. */
static bool touch(const arenac_model_transfer *transfer, bool moves)
{
    const uint32_t size = transfer->size;
    uint8_t *from =
        transfer->source ? arenac_model_bus_access(transfer->controller, transfer->source, size, false) : NULL;
    uint8_t *to =
        transfer->destination ? arenac_model_bus_access(transfer->controller, transfer->destination, size, true) : NULL;
    if ((transfer->source != 0 && from == NULL) || (transfer->destination != 0 && to == NULL)) {
        return false;
    }
    if (moves && from != NULL && to != NULL) {
        memmove(to, from, size);
    } else if (moves && from != NULL && far_sink != NULL) {
        const bool to_core = transfer->controller->kind == ARENAC_MODEL_SECOND_CORE;
        far_sink(to_core && transfer->channel == ARENAC_MAILBOX_LAYER, transfer->tag, from, size);
    } else if (moves && to != NULL && far_source != NULL) {
        far_source(transfer->tag, to, size);
    }
    return true;
}

static bool take(arenac_controller *controller, uint32_t channel, arenac_model_transfer *taken)
{
    for (uint32_t i = 0; i < flying; i++) {
        if (in_flight[i].controller == controller && in_flight[i].channel == channel) {
            *taken = in_flight[i];
            in_flight[i] = in_flight[--flying];
            return true;
        }
    }
    return false;
}

bool arenac_model_cancel(arenac_controller *controller, uint32_t channel)
{
    arenac_model_transfer transfer;
    arenac_model_stop_listening(controller, channel);
    return take(controller, channel, &transfer);
}

static void finish(arenac_controller *controller, uint32_t channel)
{
    arenac_model_transfer transfer;
    if (take(controller, channel, &transfer)) {
        transfer.ended(controller, channel, arenac_model.dma != ARENAC_DMA_FAILS && touch(&transfer, true));
    }
}

void arenac_model_begin(arenac_model_transfer transfer)
{
    if (flying == MAX_TRANSFERS || arenac_model_in_flight(transfer.source, transfer.size, false) != 0 ||
        arenac_model_in_flight(transfer.destination, transfer.size, true) != 0) {
        arenac_model_fault(NULL, "%s channel %u starts on bytes before the wait for their last transfer",
                           transfer.controller->name, transfer.channel);
    }
    (void)touch(&transfer, false);
    in_flight[flying++] = transfer;
    arenac_model.transfers++;
    arenac_model.bytes_moved += transfer.size;
    if (arenac_model.dma == ARENAC_DMA_EARLY || (arenac_model.dma == ARENAC_DMA_RANDOM && arenac_model_random() % 2)) {
        finish(transfer.controller, transfer.channel);
    }
}

void arenac_idle(uint32_t controller, uint32_t channel)
{
    if (arenac_model.dma != ARENAC_DMA_HANGS && (arenac_model.dma != ARENAC_DMA_RANDOM || arenac_model_random() % 2)) {
        finish(arenac_model_controller_at(controller), channel);
    }
}

/* ---- The stand-in for a driver of the user's. Its one register has two bits for each channel. */

enum { RUNNING, DONE, FAILED };

static void set_outcome(uint32_t controller, uint32_t channel, uint32_t outcome)
{
    uint32_t *outcomes = arenac_model_register(controller);
    *outcomes = (*outcomes & ~(3u << 2 * channel)) | outcome << 2 * channel;
}

static void stand_in_ended(arenac_controller *controller, uint32_t channel, bool well)
{
    set_outcome(controller->address, channel, well ? DONE : FAILED);
    arenac_model_raise_interrupt();
}

static uint32_t stand_in_start(const arenac_dma_channel *channel, const arenac_dma_job *job)
{
    arenac_model_begin((arenac_model_transfer){arenac_model_controller_at(channel->controller), channel->number,
                                               job->destination, job->source, job->remaining, job->tag,
                                               stand_in_ended});
    return job->remaining;
}

static int stand_in_poll(const arenac_dma_channel *channel)
{
    const uint32_t outcome = arenac_read(channel->controller) >> 2 * channel->number & 3;
    return outcome == RUNNING ? ARENAC_DMA_RUNNING : outcome == DONE ? ARENAC_OK : ARENAC_ERROR_BUS;
}

static void stand_in_stop(const arenac_dma_channel *channel)
{
    (void)arenac_model_cancel(arenac_model_controller_at(channel->controller), channel->number);
    set_outcome(channel->controller, channel->number, RUNNING);
}

const arenac_dma_driver arenac_model_driver = {stand_in_start, stand_in_poll, stand_in_stop};
