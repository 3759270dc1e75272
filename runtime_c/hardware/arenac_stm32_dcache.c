/* The DCACHE that the STM32U5 and H5 put between the core and external memory. DMA goes past it. */
#include "arenac_seam.h"
#include "arenac_system.h"

#define CR 0x40031400u
#define SR 0x40031404u
#define FCR 0x4003140Cu
#define CMDRSADDRR 0x40031428u
#define CMDREADDRR 0x4003142Cu

#define CR_EN (1u << 0)
#define CR_CLEAN (1u << 8)
#define CR_INVALIDATE (2u << 8)
#define CR_COMMAND (7u << 8)
#define CR_STARTCMD (1u << 11)
#define SR_BUSY (1u << 0 | 1u << 3) /* with the whole cache, or with a range */
#define SR_CMDENDF (1u << 4)        /* the same bit of FCR clears it */

#define EXTERNAL_MEMORY 0x60000000u
#define BYTES_PER_COMMAND 1024u /* interrupts wait for one */
#define MOST_POLLS 20000000u

static void wait_for(uint32_t mask, uint32_t value)
{
    for (uint32_t polls = 0; (arenac_read(SR) & mask) != value && polls < MOST_POLLS; polls++) {
    }
}

/* It may interrupt a command of the application's, so it lets that end and leaves the registers as it found them. */
static void run_command(uint32_t command, uint32_t first, uint32_t last)
{
    const uint32_t mask = arenac_lock();
    wait_for(SR_BUSY, 0);
    const uint32_t control = arenac_read(CR), had_ended = arenac_read(SR) & SR_CMDENDF;
    const uint32_t their_first = arenac_read(CMDRSADDRR), their_last = arenac_read(CMDREADDRR);
    arenac_write(FCR, SR_CMDENDF);
    arenac_write(CMDRSADDRR, first);
    arenac_write(CMDREADDRR, last);
    arenac_write(CR, (control & ~CR_COMMAND) | command);
    arenac_write(CR, (control & ~CR_COMMAND) | command | CR_STARTCMD);
    wait_for(SR_CMDENDF, SR_CMDENDF);
    arenac_write(FCR, SR_CMDENDF & ~had_ended);
    arenac_write(CMDRSADDRR, their_first);
    arenac_write(CMDREADDRR, their_last);
    arenac_write(CR, control);
    arenac_unlock(mask);
}

void arenac_stm32_dcache(bool cleans, uint32_t *lines, uint32_t size)
{
    const uint32_t address = arenac_bus_address(lines, size);
    arenac_barrier();
    if (address >= EXTERNAL_MEMORY && (arenac_read(CR) & CR_EN) != 0) {
        for (uint32_t done = 0; done < size; done += BYTES_PER_COMMAND) {
            const uint32_t end = size - done < BYTES_PER_COMMAND ? size : done + BYTES_PER_COMMAND;
            run_command(cleans ? CR_CLEAN : CR_INVALIDATE, address + done, address + end - 1);
        }
    }
}
