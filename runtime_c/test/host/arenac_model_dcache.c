/* The commands of the STM32U5's and H5's DCACHE. One takes effect only while the program waits for it. */
#include "arenac_model_parts.h"

enum { DCACHE_CR = 0x00, DCACHE_SR = 0x04, DCACHE_FCR = 0x0C, RANGE_START = 0x28, RANGE_END = 0x2C };
enum { DCACHE_EN = 1, CACHEINV = 2, STARTCMD = 1 << 11, BUSYCMDF = 1 << 3, CMDENDF = 1 << 4 };

static uint32_t reads_until_done;

static uint32_t *dcache_field(uint32_t offset)
{
    return arenac_model_register(ARENAC_MODEL_DCACHE + offset);
}

uint32_t arenac_model_dcache_read(uint32_t offset)
{
    if (offset == DCACHE_SR && *dcache_field(DCACHE_SR) & BUSYCMDF && --reads_until_done == 0) {
        const uint32_t first = *dcache_field(RANGE_START) & ~15u, last = *dcache_field(RANGE_END) | 15u;
        const uint32_t command = *dcache_field(DCACHE_CR) >> 8 & 7;
        for (uint32_t step = 1; step <= 2; step++) { /* clean, and then invalidate */
            if (command & step) {
                arenac_model_maintain(step == 1, first, last - first + 1);
            }
        }
        *dcache_field(DCACHE_SR) = CMDENDF;
    }
    return *dcache_field(offset) | (offset == DCACHE_CR && arenac_model.cache != ARENAC_CACHE_OFF ? DCACHE_EN : 0);
}

void arenac_model_dcache_write(uint32_t offset, uint32_t value)
{
    if (offset == DCACHE_FCR) {
        *dcache_field(DCACHE_SR) &= ~value;
        return;
    }
    if (*dcache_field(DCACHE_SR) & BUSYCMDF) {
        arenac_model_fault(NULL, "the DCACHE is set up before the wait for its last command");
    }
    if (offset == DCACHE_CR && (value & (DCACHE_EN | CACHEINV)) != (arenac_model_dcache_read(DCACHE_CR) & DCACHE_EN)) {
        arenac_model_fault(NULL, "the DCACHE is the application's to turn on, turn off and empty");
    }
    *dcache_field(offset) = offset == DCACHE_CR ? value & ~(uint32_t)(DCACHE_EN | STARTCMD) : value;
    if (offset == DCACHE_CR && value & STARTCMD) {
        *dcache_field(DCACHE_SR) |= BUSYCMDF;
        reads_until_done = 2;
    }
}
