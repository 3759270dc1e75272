/* The STM32 channel DMA and the H7's BDMA at register level: copies, transfers to a peripheral, circular capture. */
#include "arenac_model_parts.h"

enum { ISR = 0x00, IFCR = 0x04, CHANNELS = 0x08, CHANNEL_SPACING = 0x14, CSELR = 0xA8 };
enum { CHANNEL_CCR = 0x00, CNDTR = 0x04, CPAR = 0x08, CMAR = 0x0C };
enum { CHANNEL_EN = 1, MODE_MASK = 0xC0F0, MODE_COPY = 0x40C0, MODE_SEND = 0x0090, MODE_CAPTURE = 0x00A0 };
enum { GLOBAL = 1, COMPLETE = 1 << 1, HALF = 1 << 2, CHANNEL_ERROR = 1 << 3 }; /* in ISR; in CCR, their interrupts */

static uint32_t circle_items; /* what a circular channel reloads its count with */

static uint32_t *channel_field(arenac_controller *controller, uint32_t channel, uint32_t offset)
{
    return arenac_model_register(controller->address + CHANNELS + CHANNEL_SPACING * channel + offset);
}

/* Unlike a stream, a channel stays enabled after a transfer that went well. */
static void channel_event(arenac_controller *controller, uint32_t channel, uint32_t events, uint32_t items_left)
{
    *channel_field(controller, channel, CNDTR) = items_left;
    *channel_field(controller, channel, CHANNEL_CCR) &= events == CHANNEL_ERROR ? ~(uint32_t)CHANNEL_EN : UINT32_MAX;
    *arenac_model_register(controller->address + ISR) |= (events | GLOBAL) << 4 * channel;
    if (*channel_field(controller, channel, CHANNEL_CCR) & events) {
        arenac_model_raise_interrupt();
    }
}

static void channel_ended(arenac_controller *controller, uint32_t channel, bool well)
{
    channel_event(controller, channel, well ? HALF | COMPLETE : CHANNEL_ERROR, 0);
}

static uint32_t current_half(arenac_controller *controller, uint32_t channel)
{
    const uint32_t done = circle_items - *channel_field(controller, channel, CNDTR);
    const uint32_t size = *channel_field(controller, channel, CHANNEL_CCR) >> 10 & 3;
    return *channel_field(controller, channel, CMAR) + (done << size);
}

static void half_ended(arenac_controller *controller, uint32_t channel, bool well)
{
    const bool was_first = *channel_field(controller, channel, CNDTR) == circle_items;
    channel_event(controller, channel, !well ? CHANNEL_ERROR : was_first ? HALF : COMPLETE,
                  was_first ? circle_items / 2 : circle_items);
}

static void channel_enable(arenac_controller *controller, uint32_t channel)
{
    const uint32_t control = *channel_field(controller, channel, CHANNEL_CCR), mode = control & MODE_MASK;
    const uint32_t count = *channel_field(controller, channel, CNDTR), size = control >> 8 & 3;
    const uint32_t far = *channel_field(controller, channel, CPAR), memory = *channel_field(controller, channel, CMAR);
    const uint32_t request = controller->request_mux != 0
                                 ? *arenac_model_register(controller->request_mux + 4 * channel)
                                 : *arenac_model_register(controller->address + CSELR) >> 4 * channel & 15;
    if ((mode != MODE_COPY && mode != MODE_SEND && (mode != MODE_CAPTURE || count % 2 != 0)) ||
        (control >> 10 & 3) != size || (far | memory) % (1u << size) != 0 || count == 0 || count > 0xFFFF ||
        *arenac_model_register(controller->address + ISR) >> 4 * channel & 15) {
        arenac_model_fault(NULL,
                           "%s's channel at index %u is not set up for 1 to 65535 aligned items, with clear flags",
                           controller->name, channel);
    }
    if (mode != MODE_COPY) {
        arenac_model_require_route(controller, mode == MODE_SEND, far, request);
    }
    if (mode == MODE_CAPTURE) {
        circle_items = count;
        arenac_model_listen(
            (arenac_model_listener){controller, channel, 1u << size, count / 2 << size, current_half, half_ended});
        return;
    }
    arenac_model_begin((arenac_model_transfer){controller, channel, mode == MODE_COPY ? memory : 0,
                                               mode == MODE_COPY ? far : memory, count << size, 0, channel_ended});
}

static void clear_channel_flags(arenac_controller *controller, uint32_t value)
{
    uint32_t *status = arenac_model_register(controller->address + ISR);
    for (uint32_t channel = 0; channel < 8; channel++) {
        const uint32_t asked = value >> 4 * channel & 15, left = *status >> 4 * channel & 14 & ~asked;
        if (asked & GLOBAL && *channel_field(controller, channel, CHANNEL_CCR) & CHANNEL_EN) {
            arenac_model_fault(NULL, "%s clears the global flag of a running channel, which can lose an error",
                               controller->name);
        }
        *status &= ~((asked & GLOBAL || left == 0 ? 15u : asked) << 4 * channel);
    }
}

void arenac_model_channel_write(arenac_controller *controller, uint32_t offset, uint32_t value)
{
    if (offset < CHANNELS) {
        clear_channel_flags(controller, offset == IFCR ? value : 0);
        return;
    }
    if (offset == CSELR) {
        *arenac_model_register(controller->address + CSELR) = value;
        return;
    }
    const uint32_t channel = (offset - CHANNELS) / CHANNEL_SPACING, which = (offset - CHANNELS) % CHANNEL_SPACING;
    if (*channel_field(controller, channel, CHANNEL_CCR) & CHANNEL_EN && (which != CHANNEL_CCR || value & CHANNEL_EN)) {
        arenac_model_fault(NULL, "%s's channel at index %u is set up while it is enabled", controller->name, channel);
    }
    *channel_field(controller, channel, which) = value;
    if (which == CHANNEL_CCR && value & CHANNEL_EN) {
        channel_enable(controller, channel);
    } else if (which == CHANNEL_CCR) {
        (void)arenac_model_cancel(controller, channel);
    }
}
