/* The STM32H7's BDMA at register level, for copies. */
#include "arenac_model_parts.h"

#if !ARENAC_ON_CHIP

enum { ISR = 0x00, IFCR = 0x04, CHANNELS = 0x08, SPACING = 0x14 };
enum { CCR = 0x00, CNDTR = 0x04, CPAR = 0x08, CM0AR = 0x0C };
enum { EN = 1, TCIE = 1 << 1, TEIE = 1 << 3, COPY_MASK = 0xC0F0, COPY = 0x40C0 };
enum { COMPLETE = 0x7, ERROR = 0x9 };

static uint32_t *field(arenac_controller *controller, uint32_t channel, uint32_t offset)
{
    return arenac_model_register(controller->address + CHANNELS + SPACING * channel + offset);
}

/* Unlike a stream, a channel stays enabled after a transfer that went well. */
static void ended(arenac_controller *controller, uint32_t channel, bool well)
{
    *field(controller, channel, CNDTR) = 0;
    *field(controller, channel, CCR) &= well ? UINT32_MAX : ~(uint32_t)EN;
    *arenac_model_register(controller->address + ISR) |= (uint32_t)(well ? COMPLETE : ERROR) << 4 * channel;
    if (*field(controller, channel, CCR) & (well ? TCIE : TEIE)) {
        arenac_model_raise_interrupt();
    }
}

static void enable(arenac_controller *controller, uint32_t channel)
{
    const uint32_t control = *field(controller, channel, CCR), count = *field(controller, channel, CNDTR);
    const uint32_t source = *field(controller, channel, CPAR), destination = *field(controller, channel, CM0AR);
    const uint32_t size = control >> 8 & 3;
    if ((control & COPY_MASK) != COPY || (control >> 10 & 3) != size || (source | destination) % (1u << size) != 0 ||
        count == 0 || count > 0xFFFF || *arenac_model_register(controller->address + ISR) >> 4 * channel & 15) {
        arenac_model_fault(NULL,
                           "%s channel %u is not set up for an aligned copy of 1 to 65535 items, with clear flags",
                           controller->name, channel);
    }
    arenac_model_begin((arenac_model_transfer){controller, channel, destination, source, count << size, 0, ended});
}

void arenac_model_bdma_write(arenac_controller *controller, uint32_t offset, uint32_t value)
{
    if (offset < CHANNELS) {
        *arenac_model_register(controller->address + ISR) &= offset == IFCR ? ~value : UINT32_MAX;
        return;
    }
    const uint32_t channel = (offset - CHANNELS) / SPACING, which = (offset - CHANNELS) % SPACING;
    if (*field(controller, channel, CCR) & EN && (which != CCR || value & EN)) {
        arenac_model_fault(NULL, "%s channel %u is set up while it is enabled", controller->name, channel);
    }
    *field(controller, channel, which) = value;
    if (which == CCR && value & EN) {
        enable(controller, channel);
    } else if (which == CCR) {
        (void)arenac_model_cancel(controller, channel);
    }
}

#endif
