/* The STM32U5's and H5's GPDMA at register level: copies, transfers to a peripheral, and capture through links. */
#include "arenac_model_parts.h"

#include <string.h>

enum { GP_CHANNELS = 0x50, GP_SPACING = 0x80 };
enum { LBAR = 0x00, GP_FCR = 0x0C, GP_SR = 0x10, GP_CR = 0x14, TR1 = 0x40, TR2 = 0x44, BR1 = 0x48 };
enum { SAR = 0x4C, DAR = 0x50, LLR = 0x7C };
enum { GP_EN = 1, GP_RESET = 2, GP_SUSP = 4, TCF = 1 << 8, HTF = 1 << 9, DTEF = 1 << 10, SUSPF = 1 << 13 };
enum { SINC = 1 << 3, DINC = 1 << 19, REQSEL = 0xFF, SWREQ = 1 << 9, DREQ = 1 << 10 };
enum { ULL = 1 << 16, UDA = 1 << 27 };

/* Loading a link and suspending take time: each ends when its register has been read so many more times. */
static uint32_t reads_until_linked, reads_until_suspended;

static uint32_t *gp_field(arenac_controller *controller, uint32_t channel, uint32_t offset)
{
    return arenac_model_register(controller->address + GP_CHANNELS + GP_SPACING * channel + offset);
}

static void gp_event(arenac_controller *controller, uint32_t channel, uint32_t events)
{
    *gp_field(controller, channel, GP_SR) |= events;
    if (*gp_field(controller, channel, GP_CR) & events) {
        arenac_model_raise_interrupt();
    }
}

static void gp_ended(arenac_controller *controller, uint32_t channel, bool well)
{
    *gp_field(controller, channel, BR1) = 0;
    *gp_field(controller, channel, GP_CR) &= ~(uint32_t)GP_EN;
    gp_event(controller, channel, well ? HTF | TCF : DTEF);
}

static void load_link(arenac_controller *controller, uint32_t channel)
{
    const uint32_t link = *gp_field(controller, channel, LLR);
    const uint32_t address = (*gp_field(controller, channel, LBAR) & 0xFFFF0000u) | (link & 0xFFFC);
    const uint8_t *words = arenac_model_bus_access(controller, address, 8, false);
    if (words == NULL || (link & 0xFFFF0003u) != (UDA | ULL)) {
        arenac_model_fault(NULL, "%s channel %u needs a link in its reach, with the next address and the next link",
                           controller->name, channel);
    }
    memcpy(gp_field(controller, channel, DAR), words, 4);
    memcpy(gp_field(controller, channel, LLR), words + 4, 4);
    reads_until_linked = 0;
}

static uint32_t current_block(arenac_controller *controller, uint32_t channel)
{
    if (reads_until_linked != 0) {
        load_link(controller, channel);
    }
    return *gp_field(controller, channel, DAR);
}

static void block_ended(arenac_controller *controller, uint32_t channel, bool well)
{
    if (well) {
        reads_until_linked = 4;
        gp_event(controller, channel, HTF | TCF);
    } else {
        gp_ended(controller, channel, false);
    }
}

static const char *gp_misconfiguration(arenac_controller *controller, uint32_t channel)
{
    const uint32_t sizes = *gp_field(controller, channel, TR1), mode = *gp_field(controller, channel, TR2);
    const uint32_t bytes = *gp_field(controller, channel, BR1);
    const uint32_t addresses = *gp_field(controller, channel, SAR) | *gp_field(controller, channel, DAR);
    const bool copies = mode & SWREQ, sends = mode & DREQ;
    if (*gp_field(controller, channel, GP_SR) >> 8 != 0) {
        return "flags of the transfer before are still set";
    }
    if (mode > (DREQ | REQSEL) || (sizes & 0x8C00BC00u) != 0) {
        return "it has a trigger, a block request, secure accesses or a change of the data";
    }
    if ((sizes & (SINC | DINC)) != (copies ? SINC | DINC : sends ? SINC : DINC)) {
        return "memory addresses must advance, and a peripheral's must not";
    }
    if (!copies && (sizes & 0x03F003F0u) != 0) {
        return "a peripheral gives or takes one item for each request";
    }
    if ((copies || sends) != (*gp_field(controller, channel, LLR) == 0)) {
        return "capture must have links, and nothing else may";
    }
    if (bytes == 0 || bytes > 0xFFFF) {
        return "a block must be 1 to 65535 bytes";
    }
    if ((sizes & 3) > 2 || (sizes & 3) != (sizes >> 16 & 3) || (addresses | bytes) % (1u << (sizes & 3)) != 0) {
        return "both addresses and the block must be aligned to one item size";
    }
    return NULL;
}

static void gp_enable(arenac_controller *controller, uint32_t channel)
{
    const char *problem = gp_misconfiguration(controller, channel);
    const uint32_t mode = *gp_field(controller, channel, TR2), bytes = *gp_field(controller, channel, BR1);
    const uint32_t source = *gp_field(controller, channel, SAR), destination = *gp_field(controller, channel, DAR);
    if (problem != NULL) {
        arenac_model_fault(NULL, "%s channel %u cannot start: %s", controller->name, channel, problem);
    }
    if (!(mode & SWREQ)) {
        arenac_model_require_route(controller, mode & DREQ, mode & DREQ ? destination : source, mode & REQSEL);
    }
    if (mode & (SWREQ | DREQ)) {
        arenac_model_begin(
            (arenac_model_transfer){controller, channel, mode & SWREQ ? destination : 0, source, bytes, 0, gp_ended});
        return;
    }
    reads_until_linked = 0;
    arenac_model_listen((arenac_model_listener){controller, channel, 1u << (*gp_field(controller, channel, TR1) & 3),
                                                bytes, current_block, block_ended});
}

void arenac_model_gpdma_before_read(arenac_controller *controller, uint32_t offset)
{
    const uint32_t channel = (offset - GP_CHANNELS) / GP_SPACING, which = (offset - GP_CHANNELS) % GP_SPACING;
    if (which == LLR && reads_until_linked != 0 && --reads_until_linked == 0) {
        load_link(controller, channel);
    }
    if (which == GP_SR && reads_until_suspended != 0 && --reads_until_suspended == 0) {
        (void)arenac_model_cancel(controller, channel);
        gp_event(controller, channel, SUSPF);
    }
}

void arenac_model_gpdma_write(arenac_controller *controller, uint32_t offset, uint32_t value)
{
    const uint32_t channel = (offset - GP_CHANNELS) / GP_SPACING, which = (offset - GP_CHANNELS) % GP_SPACING;
    if (offset < GP_CHANNELS) {
        arenac_model_fault(NULL, "%s's security settings are the application's", controller->name);
    }
    uint32_t *control = gp_field(controller, channel, GP_CR), *status = gp_field(controller, channel, GP_SR);
    const bool is_enabled = *control & GP_EN;
    if (which == GP_FCR) {
        *status &= ~value;
    } else if (which == GP_CR && value & GP_RESET && (!is_enabled || *status & SUSPF)) {
        *control = value & ~(uint32_t)(GP_EN | GP_RESET | GP_SUSP);
    } else if (is_enabled && which == GP_CR && (value & (GP_RESET | GP_SUSP)) == GP_SUSP) {
        *control |= GP_SUSP;
        reads_until_suspended = 4;
    } else if (is_enabled) {
        arenac_model_fault(NULL, "%s channel %u must be suspended and reset before it is changed", controller->name,
                           channel);
    } else {
        *gp_field(controller, channel, which) = value;
        if (which == GP_CR && value & GP_EN) {
            gp_enable(controller, channel);
        }
    }
}
