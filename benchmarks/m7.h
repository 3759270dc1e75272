#include <stdint.h>

/* As Instruction in m7.py. */
typedef struct {
    uint16_t traits;
    uint8_t size, cycles, width, delay, delay_to_multiplier, read_count, write_count;
    int8_t moved_base;
    uint8_t reads[72], stages[72], writes[36];
} instruction;

/* Empties the pipeline and the caches. Any memory but this flash has no waits. */
void m7_reset(uint32_t flash_start, uint32_t flash_size);
/* Notes a load or store by the instruction at `offset` in the block that m7_run() gets next. */
void m7_access(uint32_t offset, uint32_t address);
/* The cycles of a block, after which the program went on at `next`. */
uint32_t m7_run(const instruction *first, uint32_t address, uint32_t size, uint32_t next);
