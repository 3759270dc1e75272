/* Unicorn hooks that count executed blocks, taken branches and unaligned accesses, by layer, and feed m7.c. In
 * Python they would take minutes. cycles.py builds and loads this. */
#include <stdint.h>
#include <string.h>

#include "m7.h"

#define SLOTS (1u << 18)
#define MAX_LAYERS 4096
#define STATUS_REGISTER 3 /* UC_ARM_REG_CPSR */
#define PROGRAM_COUNTER 11 /* UC_ARM_REG_PC */
#define IT_STATE 0x0600FC00u

typedef struct {
    uint64_t count;
    uint32_t address, size;
    uint64_t layer;
    const instruction *described;
} block;
typedef const instruction *describer(uint32_t address, uint32_t size);

block blocks[SLOTS];
uint64_t taken[MAX_LAYERS], unaligned_cycles[MAX_LAYERS], m7_cycles[MAX_LAYERS];
uint32_t entries[MAX_LAYERS], entry_count, lowest_entry, highest_entry;
static uint32_t layer, next_address;
static const block *running;
static describer *describe;

/* `for_m7` is null for the other cores. */
void reset(describer *for_m7)
{
    describe = for_m7, running = NULL;
    memset(m7_cycles, 0, sizeof m7_cycles);
    memset(blocks, 0, sizeof blocks);
    memset(taken, 0, sizeof taken);
    memset(unaligned_cycles, 0, sizeof unaligned_cycles);
    layer = next_address = 0;
}

void finish_block(uint32_t next)
{
    if (running && running->described) {
        m7_cycles[layer] += m7_run(running->described, running->address, running->size, next);
    }
}

void on_block(void *engine, uint64_t address, uint32_t size, void *data)
{
    (void)engine, (void)data;
    finish_block((uint32_t)address);
    for (uint32_t i = 0; address >= lowest_entry && address <= highest_entry && i < entry_count; i++) {
        layer = entries[i] == address ? i : layer;
    }
    taken[layer] += address != next_address;
    next_address = (uint32_t)address + size;
    uint32_t slot = ((uint32_t)address + layer * 7919u) % SLOTS;
    while (blocks[slot].count != 0 && (blocks[slot].address != address || blocks[slot].layer != layer)) {
        slot = (slot + 1) % SLOTS;
    }
    if (blocks[slot].count++ == 0) {
        blocks[slot] = (block){1, (uint32_t)address, size, layer, describe ? describe((uint32_t)address, size) : NULL};
    }
    running = &blocks[slot];
}

int (*read_register)(void *engine, int number, void *value), (*write_register)(void *engine, int number, void *value);

/* Unicorn saves the state of an IT block for a memory hook and never clears it, so later code would be conditional. */
static void forget_it_block(void *engine)
{
    uint32_t status = 0;
    read_register(engine, STATUS_REGISTER, &status);
    if (status & IT_STATE) {
        status &= ~IT_STATE;
        write_register(engine, STATUS_REGISTER, &status);
    }
}

/* A word at an odd address takes three bus accesses, and anything else that is unaligned takes two. */
void on_access(void *engine, int kind, uint64_t address, int size, int64_t value, void *data)
{
    (void)kind, (void)value, (void)data;
    forget_it_block(engine);
    if (describe) {
        uint32_t counter = 0;
        read_register(engine, PROGRAM_COUNTER, &counter);
        m7_access(counter - running->address, (uint32_t)address);
    } else if (size > 1 && address % (size > 4 ? 4u : (unsigned)size) != 0) {
        unaligned_cycles[layer] += size >= 4 && address % 2 ? 2 : 1;
    }
}
