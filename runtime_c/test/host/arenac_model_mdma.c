/* The STM32H7's MDMA at register level, for copies that software starts. */
#include "arenac_model_parts.h"

enum { CISR = 0x00, CIFCR = 0x04, MDMA_CCR = 0x0C, CTCR = 0x10, CBNDTR = 0x14, CSAR = 0x18, CDAR = 0x1C };
enum { CBRUR = 0x20, CLAR = 0x24, CTBR = 0x28, MDMA_SPACING = 0x40 };
enum { MDMA_EN = 1, MDMA_TEIE = 1 << 1, CTCIE = 1 << 2, SWRQ = 1 << 16 };
enum { MDMA_TEIF = 1, ALL_ENDED = 0x1E };

static uint32_t *mdma_field(arenac_controller *controller, uint32_t channel, uint32_t offset)
{
    return arenac_model_register(controller->address + MDMA_SPACING * (channel + 1) + offset);
}

static void mdma_ended(arenac_controller *controller, uint32_t channel, bool well)
{
    *mdma_field(controller, channel, MDMA_CCR) &= ~(uint32_t)MDMA_EN;
    *mdma_field(controller, channel, CISR) |= well ? ALL_ENDED : MDMA_TEIF;
    if (*mdma_field(controller, channel, MDMA_CCR) & (well ? CTCIE : MDMA_TEIE)) {
        arenac_model_raise_interrupt();
    }
}

static bool is_tcm(uint32_t address)
{
    return address < 0x10000 || address - 0x20000000 < 0x20000;
}

static const char *mdma_misconfiguration(arenac_controller *controller, uint32_t channel)
{
    const uint32_t mode = *mdma_field(controller, channel, CTCR);
    const uint32_t block = *mdma_field(controller, channel, CBNDTR) & 0x1FFFF;
    const uint32_t source = *mdma_field(controller, channel, CSAR);
    const uint32_t destination = *mdma_field(controller, channel, CDAR);
    const uint32_t size = mode >> 4 & 3, buffer = (mode >> 18 & 127) + 1;
    const uint32_t buses = *mdma_field(controller, channel, CTBR) >> 16;
    if (*mdma_field(controller, channel, CISR) != 0) {
        return "flags of the transfer before are still set";
    }
    if (!(mode >> 30 & 1) || (mode >> 28 & 3) < 2 || *mdma_field(controller, channel, CLAR) ||
        *mdma_field(controller, channel, CBRUR)) {
        return "one software request must move all blocks, back to back";
    }
    if ((mode & 15) != 10 || (mode >> 6 & 3) != size || (mode >> 8 & 3) != size || (mode >> 10 & 3) != size) {
        return "both addresses must advance by one item size";
    }
    if (block == 0 || block > 65536 || (source | destination | block | buffer) % (1u << size) != 0) {
        return "a block must be 1 to 65536 bytes, and everything aligned to the item size";
    }
    if ((buses & 1) != is_tcm(source) || (buses >> 1 & 1) != is_tcm(destination)) {
        return "SBUS and DBUS must be set for a TCM, and only for one";
    }
    return NULL;
}

void arenac_model_mdma_write(arenac_controller *controller, uint32_t offset, uint32_t value)
{
    const uint32_t channel = offset / MDMA_SPACING - 1, which = offset % MDMA_SPACING;
    const bool was_enabled = *mdma_field(controller, channel, MDMA_CCR) & MDMA_EN;
    if (which == CIFCR) {
        *mdma_field(controller, channel, CISR) &= ~value;
        return;
    }
    if (was_enabled ? which != MDMA_CCR : which == MDMA_CCR && value & SWRQ) {
        arenac_model_fault(NULL, "%s channel %u must be set up, then enabled, then requested",
                           controller->name, channel);
    }
    *mdma_field(controller, channel, which) = which == MDMA_CCR ? value & ~(uint32_t)SWRQ : value;
    if (which == MDMA_CCR && value & SWRQ) {
        const char *problem = mdma_misconfiguration(controller, channel);
        const uint32_t count = *mdma_field(controller, channel, CBNDTR);
        if (problem != NULL) {
            arenac_model_fault(NULL, "%s channel %u cannot start: %s", controller->name, channel, problem);
        }
        arenac_model_begin((arenac_model_transfer){controller, channel, *mdma_field(controller, channel, CDAR),
                                                   *mdma_field(controller, channel, CSAR),
                                                   (count & 0x1FFFF) * ((count >> 20) + 1), 0, mdma_ended});
    } else if (which == MDMA_CCR && !(value & MDMA_EN) && arenac_model_cancel(controller, channel)) {
        mdma_ended(controller, channel, true);
    }
}
