/* The STM32H7's BDMA at register level, for copies. */
#include "arenac_model_parts.h"

enum { ISR = 0x00, IFCR = 0x04, CHANNELS = 0x08, BDMA_SPACING = 0x14 };
enum { BDMA_CCR = 0x00, CNDTR = 0x04, CPAR = 0x08, CM0AR = 0x0C };
enum { BDMA_EN = 1, BDMA_TCIE = 1 << 1, BDMA_TEIE = 1 << 3, COPY_MASK = 0xC0F0, BDMA_COPY = 0x40C0 };
enum { COMPLETE = 0x7, BDMA_ERROR = 0x9 };

static uint32_t *bdma_field(arenac_controller *controller, uint32_t channel, uint32_t offset)
{
    return arenac_model_register(controller->address + CHANNELS + BDMA_SPACING * channel + offset);
}

/* Unlike a stream, a channel stays enabled after a transfer that went well. */
static void bdma_ended(arenac_controller *controller, uint32_t channel, bool well)
{
    *bdma_field(controller, channel, CNDTR) = 0;
    *bdma_field(controller, channel, BDMA_CCR) &= well ? UINT32_MAX : ~(uint32_t)BDMA_EN;
    *arenac_model_register(controller->address + ISR) |= (uint32_t)(well ? COMPLETE : BDMA_ERROR) << 4 * channel;
    if (*bdma_field(controller, channel, BDMA_CCR) & (well ? BDMA_TCIE : BDMA_TEIE)) {
        arenac_model_raise_interrupt();
    }
}

static void bdma_enable(arenac_controller *controller, uint32_t channel)
{
    const uint32_t control = *bdma_field(controller, channel, BDMA_CCR);
    const uint32_t count = *bdma_field(controller, channel, CNDTR);
    const uint32_t source = *bdma_field(controller, channel, CPAR);
    const uint32_t destination = *bdma_field(controller, channel, CM0AR);
    const uint32_t size = control >> 8 & 3;
    if ((control & COPY_MASK) != BDMA_COPY || (control >> 10 & 3) != size ||
        (source | destination) % (1u << size) != 0 || count == 0 || count > 0xFFFF ||
        *arenac_model_register(controller->address + ISR) >> 4 * channel & 15) {
        arenac_model_fault(NULL,
                           "%s channel %u is not set up for an aligned copy of 1 to 65535 items, with clear flags",
                           controller->name, channel);
    }
    arenac_model_begin((arenac_model_transfer){controller, channel, destination, source, count << size, 0, bdma_ended});
}

void arenac_model_bdma_write(arenac_controller *controller, uint32_t offset, uint32_t value)
{
    if (offset < CHANNELS) {
        *arenac_model_register(controller->address + ISR) &= offset == IFCR ? ~value : UINT32_MAX;
        return;
    }
    const uint32_t channel = (offset - CHANNELS) / BDMA_SPACING, which = (offset - CHANNELS) % BDMA_SPACING;
    if (*bdma_field(controller, channel, BDMA_CCR) & BDMA_EN && (which != BDMA_CCR || value & BDMA_EN)) {
        arenac_model_fault(NULL, "%s channel %u is set up while it is enabled", controller->name, channel);
    }
    *bdma_field(controller, channel, which) = value;
    if (which == BDMA_CCR && value & BDMA_EN) {
        bdma_enable(controller, channel);
    } else if (which == BDMA_CCR) {
        (void)arenac_model_cancel(controller, channel);
    }
}
