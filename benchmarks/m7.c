/* A scoreboard of the Cortex-M7's pipeline, branch predictor and caches. m7.py describes the instructions to it.
 *
 * A register holds the cycle at which its value appears. An operand names a register and the stage that needs it, so
 * an instruction can issue that many cycles before. */
#include "m7.h"

#include <stdbool.h>
#include <string.h>

enum { LINE = 32, MISS = 12, CACHE_LINES = 16384 / LINE, CODE_WAYS = 2, DATA_WAYS = 4 };
enum { QUEUE = 5, PART_OF_A_WORD = 4, UNALIGNED = 3, FLOAT_BUSY = 3, WRONG_GUESS = 8, WRONG_GUESS_SEEN_EARLY = 6 };
enum { FLAGS = 16, INTO_MULTIPLIER = 64, BRANCHES = 1 << 16, MAX_BLOCK = 4096 };
enum { EARLY = 1, LATE = 2, SLOW = 3 };
/* As Trait in m7.py. The first seven are units, of which a pair cannot share one. */
enum {
    BANK_0 = 1, BANK_1 = 2, MULTIPLIER = 4, STORE_PORT = 8, SHIFTER = 16, FPU = 32, BRANCH = 64, UNITS = 127,
    LEADS = 1 << 7, ALONE = 1 << 8, LOADS = 1 << 9, STORES = 1 << 10, ADDS = 1 << 11, SHIFTS = 1 << 12,
    FLOAT_MAC = 1 << 13, FLOAT_ADD = 1 << 14, FLOAT_MOVE = 1 << 15,
};

static struct {
    int64_t now, ready[2 * INTO_MULTIPLIER], bank_free[2], stored[QUEUE], float_busy_until, misses;
    uint32_t leader; /* the traits of the instruction that opened this cycle, or 0 */
    uint32_t stores, random, flash_start, flash_size, code[CACHE_LINES], data[CACHE_LINES];
    struct { uint32_t target; int bias; } branches[BRANCHES];
    uint8_t accessed[MAX_BLOCK / 2]; /* by instruction: 8 + the low bits of its first address, or 0 */
} core;

void m7_reset(uint32_t flash_start, uint32_t flash_size)
{
    memset(&core, 0, sizeof core);
    core.flash_start = flash_start, core.flash_size = flash_size, core.random = 0x9E3779B9u;
    core.float_busy_until = -1;
}

static void look_up(uint32_t *cache, uint32_t ways, uint32_t address)
{
    uint32_t *set = cache + address / LINE * ways % CACHE_LINES, line = address | (LINE - 1);
    bool is_there = address - core.flash_start >= core.flash_size;
    for (uint32_t way = 0; way < ways; way++) { is_there |= set[way] == line; }
    if (!is_there) {
        core.random ^= core.random << 13, core.random ^= core.random >> 17, core.random ^= core.random << 5;
        set[core.random % ways] = line;
        core.misses++;
    }
}

void m7_access(uint32_t offset, uint32_t address)
{
    uint8_t *first = &core.accessed[offset % MAX_BLOCK / 2];
    *first = *first ? *first : 8 | address % 8;
    look_up(core.data, DATA_WAYS, address);
}

static void stall_until(int64_t cycle)
{
    if (cycle > core.now) { core.now = cycle, core.leader = 0; }
}

static int64_t operands_ready(const instruction *it, bool at_once)
{
    int64_t cycle = 0;
    for (int i = 0; i < it->read_count; i++) {
        int64_t ready = core.ready[it->reads[i]] - (at_once ? 0 : it->stages[i]);
        cycle = ready > cycle ? ready : cycle;
    }
    return cycle;
}

static bool can_follow(uint32_t traits)
{
    bool meets_float_mac = traits & FLOAT_MOVE || (traits & FLOAT_MAC && core.leader & FLOAT_MOVE);
    return !(traits & (LEADS | ALONE | (core.leader & UNITS))) && !(meets_float_mac && core.now <= core.float_busy_until);
}

static void queue_store(int bank, bool is_partial, bool is_unaligned)
{
    int64_t start = core.bank_free[bank] > core.now ? core.bank_free[bank] : core.now;
    int64_t end = start + (is_partial || is_unaligned ? PART_OF_A_WORD : 1);
    core.stored[core.stores++ % QUEUE] = core.bank_free[bank] = core.bank_free[bank ^ is_unaligned] = end;
}

static void issue(const instruction *it, uint8_t access)
{
    int bank = access >> 2 & 1, cycles = it->cycles, delay = it->delay, to_multiplier = it->delay_to_multiplier;
    uint32_t traits = it->traits | (access && it->traits & LOADS ? BANK_0 << bank : 0);
    bool is_unaligned = access % it->width;

    stall_until(operands_ready(it, false));
    if (traits & STORES) { stall_until(core.stored[core.stores % QUEUE]); }
    if (traits & FLOAT_ADD || (traits & FLOAT_MOVE && traits & ALONE)) { stall_until(core.float_busy_until + 1); }
    if (core.leader && !can_follow(traits)) { stall_until(core.now + 1); }

    bool has_early_unit = traits & ADDS ? !core.leader : traits & SHIFTS && !(core.leader & SHIFTER);
    if (has_early_unit && operands_ready(it, true) <= core.now) {
        delay = to_multiplier = EARLY;
        traits |= traits & SHIFTS ? SHIFTER : 0;
    }
    if (traits & LOADS && is_unaligned) {
        cycles += UNALIGNED + (core.leader != 0);
        delay = to_multiplier = SLOW;
    }
    if (traits & STORES && access) { queue_store(bank, it->width < 4, is_unaligned); }

    int64_t last = core.now + cycles - 1;
    for (int i = 0; i < it->write_count; i++) {
        int64_t from = traits & LOADS && traits & ALONE ? core.now + i / 2 : last;
        core.ready[it->writes[i]] = from + (it->writes[i] == FLAGS ? LATE : delay);
        core.ready[it->writes[i] + INTO_MULTIPLIER] = from + to_multiplier;
    }
    if (it->moved_base >= 0) { core.ready[it->moved_base] = core.ready[it->moved_base + INTO_MULTIPLIER] = last + EARLY; }
    if (traits & FLOAT_MAC) { core.float_busy_until = last + FLOAT_BUSY; }
    if (core.leader || cycles > 1 || traits & ALONE) {
        stall_until(last + 1);
    } else {
        core.leader = traits | LEADS;
    }
}

/* Each branch has a bias from -1 to 2, and is guessed to go where it last went if that is positive. */
static void branch(uint32_t end, uint32_t next)
{
    int *bias = &core.branches[end / 2 % BRANCHES].bias;
    uint32_t *target = &core.branches[end / 2 % BRANCHES].target;
    int64_t issued = core.leader ? core.now : core.now - 1;
    if (next != (*bias > 0 ? *target : end)) {
        stall_until(issued + 1 + (core.ready[FLAGS] < issued ? WRONG_GUESS_SEEN_EARLY : WRONG_GUESS));
    }
    if (next != end) {
        stall_until(issued + 1);
        *target = next;
    }
    *bias += next != end ? *bias < 2 : -(*bias > -1);
}

uint32_t m7_run(const instruction *it, uint32_t address, uint32_t size, uint32_t next)
{
    int64_t start = core.now;
    for (uint32_t line = address & -LINE; line < address + size; line += LINE) { look_up(core.code, CODE_WAYS, line); }
    for (uint32_t offset = 0; offset < size; offset += it++->size) {
        issue(it, core.accessed[offset / 2]);
        core.accessed[offset / 2] = 0;
    }
    branch(address + size, next);
    int64_t cycles = core.now - start + MISS * core.misses;
    core.misses = 0;
    return (uint32_t)cycles;
}
