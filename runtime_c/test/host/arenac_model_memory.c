/* The model's memories and its write-back cache. */
#include "arenac_model_parts.h"

#include <stdlib.h>
#include <string.h>

#include "hardware/arenac_seam.h"

#define LINE 32u
#define MAX_WINDOWS 1024
#define MAX_MEMORIES 32

/* A buffer of the program, at an address of the board. */
typedef struct {
    uint8_t *seen; /* the bytes as the CPU sees them */
    uint32_t address, size;
    size_t memory;
    bool is_flash;
    uint8_t *stored;  /* the bytes in memory; NULL if the buffer can never be cached */
    uint8_t *fetched; /* each line as it was when it was last clean */
} window;

static window windows[MAX_WINDOWS];
static size_t window_count;
static uint32_t used_bytes[MAX_MEMORIES];
/* Buffers that nobody mapped. Old ones are forgotten, since programs pass any number of them. */
static window strangers[MAX_WINDOWS];
static size_t stranger_count;

static const arenac_model_memory *memory_of(const window *buffer)
{
    return &arenac_model.board->memories[buffer->memory];
}

/* Whether a byte is cached. No buffer spans different kinds of region, so one byte stands for an access. */
static bool is_cached(const window *buffer, uint32_t offset)
{
    if (buffer->stored == NULL || arenac_model.cache == ARENAC_CACHE_OFF) {
        return false;
    }
    const arenac_mapping mapping = arenac_model_mapping(buffer->address + offset);
    return mapping == ARENAC_CACHED || mapping == ARENAC_BY_DEFAULT_MAP;
}

static bool is_dirty(const window *buffer, uint32_t line)
{
    return memcmp(buffer->seen + line, buffer->fetched + line, LINE) != 0;
}

static void write_back(const window *buffer, uint32_t line)
{
    if (is_dirty(buffer, line)) {
        memcpy(buffer->stored + line, buffer->seen + line, LINE);
        memcpy(buffer->fetched + line, buffer->seen + line, LINE);
    }
}

/* Invalidates a line, and fetches it again at once: the worst that a speculative read can do. */
static void drop_and_fetch(const window *buffer, uint32_t line)
{
    memcpy(buffer->seen + line, buffer->stored + line, LINE);
    memcpy(buffer->fetched + line, buffer->stored + line, LINE);
}

static void fault_at(const window *buffer, uint32_t offset, const char *who, const char *problem)
{
    arenac_model_fault(buffer->seen + offset, "%s %s: line 0x%08X", who, problem,
                       (buffer->address + offset) / LINE * LINE);
}

/* Faults on the first line of the range whose state is `dirty`, and, if asked, whose bytes differ from memory. */
static void refuse_lines(const window *buffer, uint32_t offset, uint32_t size, bool dirty, bool must_differ,
                         const char *who, const char *problem)
{
    for (uint32_t at = offset, end = is_cached(buffer, offset) ? offset + size : 0; at < end;) {
        const uint32_t line = at / LINE * LINE, next = line + LINE < end ? line + LINE : end;
        if (is_dirty(buffer, line) == dirty &&
            (!must_differ || memcmp(buffer->seen + at, buffer->stored + at, next - at))) {
            fault_at(buffer, at, who, problem);
        }
        at = next;
    }
}

static const window *window_of(const void *byte)
{
    for (const window *buffer = windows; buffer < windows + window_count; buffer++) {
        if ((uintptr_t)byte - (uintptr_t)buffer->seen < buffer->size) {
            return buffer;
        }
    }
    return NULL;
}

static uint32_t offset_in(const window *buffer, const void *byte)
{
    return (uint32_t)((uintptr_t)byte - (uintptr_t)buffer->seen);
}

static void maintain(void (*operation)(const window *, uint32_t), const void *start, uint32_t size)
{
    if (arenac_model.cache == ARENAC_CACHE_OFF) {
        arenac_model_fault(start, "the cache is maintained while it is off");
    }
    if ((uintptr_t)start % LINE != 0 || size % LINE != 0) {
        arenac_model_fault(start, "a cache call is not for whole lines, which old CMSIS releases get wrong");
    }
    arenac_model.lines_maintained += size / LINE;
    const window *buffer = window_of(start);
    if (buffer != NULL && is_cached(buffer, offset_in(buffer, start))) {
        if (size > buffer->size - offset_in(buffer, start)) {
            arenac_model_fault(start, "a cache call runs past the end of its buffer");
        }
        for (uint32_t line = 0; line < size; line += LINE) {
            operation(buffer, offset_in(buffer, start) + line);
        }
    }
}

void SCB_CleanDCache_by_Addr(uint32_t *address, int32_t size)
{
    maintain(write_back, address, (uint32_t)size);
}

void SCB_InvalidateDCache_by_Addr(uint32_t *address, int32_t size)
{
    maintain(drop_and_fetch, address, (uint32_t)size);
}

static void evict_by_policy(const window *buffer, uint32_t offset, uint32_t size)
{
    if (arenac_model.cache == ARENAC_CACHE_KEEPS || !is_cached(buffer, offset)) {
        return;
    }
    for (uint32_t line = offset / LINE * LINE; line < offset + size; line += LINE) {
        if (arenac_model.cache == ARENAC_CACHE_EVICTS || arenac_model_random() % 2) {
            write_back(buffer, line);
            drop_and_fetch(buffer, line);
        }
    }
}

void arenac_model_cpu_access(const void *start, uint32_t size, bool writes)
{
    const window *buffer = window_of(start);
    if (buffer == NULL) {
        return;
    }
    const uint32_t offset = offset_in(buffer, start);
    const uint32_t busy = arenac_model_in_flight(buffer->address + offset, size, writes);
    const arenac_mapping mapping = arenac_model_mapping(buffer->address + offset);
    arenac_model_require_clock(&memory_of(buffer)->clock, memory_of(buffer)->name);
    if (mapping >= ARENAC_DEVICE || (mapping == ARENAC_BY_DEFAULT_MAP && memory_of(buffer)->needs_region)) {
        fault_at(buffer, offset, "the CPU", "uses memory that no MPU region makes Normal");
    }
    if (busy != 0) {
        fault_at(buffer, busy - buffer->address, "the CPU", "uses bytes before the wait for their transfer");
    }
    if (!writes) {
        refuse_lines(buffer, offset, size, false, true, "the CPU", "reads a stale line, so an invalidate is missing");
    }
    for (uint32_t at = offset, end = writes && is_cached(buffer, offset) ? offset + size : 0; at < end; at++) {
        buffer->stored[at] = buffer->fetched[at] = (uint8_t)~buffer->seen[at]; /* memory must not be right by luck */
    }
    evict_by_policy(buffer, offset, size);
}

void arenac_publish(const void *pointer, uint32_t size)
{
    const window *buffer = window_of(pointer);
    if (buffer != NULL) {
        const uint32_t offset = offset_in(buffer, pointer);
        if (arenac_model_in_flight(buffer->address + offset, size, false) != 0) {
            fault_at(buffer, offset, "another master", "may read bytes before the wait for their transfer");
        }
        refuse_lines(buffer, offset, size, true, true, "another master",
                     "may read a dirty line, so a clean is missing");
    }
}

static bool holds(const window *buffer, uint32_t address, uint32_t size)
{
    return address - buffer->address < buffer->size && size <= buffer->size - (address - buffer->address);
}

static const window *window_at(uint32_t address, uint32_t size)
{
    for (size_t i = 0; i < window_count; i++) {
        if (holds(&windows[i], address, size)) {
            return &windows[i];
        }
    }
    for (size_t age = 1; age <= stranger_count && age <= MAX_WINDOWS; age++) {
        if (holds(&strangers[(stranger_count - age) % MAX_WINDOWS], address, size)) {
            return &strangers[(stranger_count - age) % MAX_WINDOWS];
        }
    }
    return NULL;
}

void arenac_model_maintain(bool cleans, uint32_t address, uint32_t size)
{
    const window *buffer = window_at(address, 1);
    if (buffer != NULL) {
        maintain(cleans ? write_back : drop_and_fetch, buffer->seen + (address - buffer->address), size);
    }
}

uint8_t *arenac_model_bus_access(arenac_controller *controller, uint32_t address, uint32_t size, bool writes)
{
    const window *buffer = window_at(address, size);
    if (buffer == NULL || (writes && buffer->is_flash)) {
        arenac_model_fault(NULL, "%s moves %u bytes at 0x%08X, outside every buffer", controller->name, size, address);
    }
    const uint32_t offset = address - buffer->address;
    arenac_model_require_clock(&memory_of(buffer)->clock, memory_of(buffer)->name);
    if (!(controller->reaches >> buffer->memory & 1)) {
        return NULL;
    }
    refuse_lines(buffer, offset, size, true, !writes, controller->name,
                 writes ? "writes under a dirty line, so an invalidate is missing"
                        : "reads behind a dirty line, so a clean is missing");
    if (!is_cached(buffer, offset)) {
        return buffer->seen + offset;
    }
    for (uint32_t at = offset; writes && at < offset + size; at++) { /* a stale line must not be right by luck */
        buffer->seen[at] = buffer->fetched[at] = (uint8_t)arenac_model_random();
    }
    return buffer->stored + offset;
}

static size_t memory_named(const char *name)
{
    for (size_t i = 0; name != NULL && i < arenac_model.board->memory_count; i++) {
        if (strcmp(arenac_model.board->memories[i].name, name) == 0) {
            return i;
        }
    }
    if (name != NULL) {
        arenac_model_fault(NULL, "the board has no memory named %s", name);
    }
    return arenac_model.board->application_memory;
}

/* Test buffers may not fit beside the arenas, so they lie in ranges that no Cortex-M memory uses. */
static uint32_t spare_address(bool lasting, uint32_t size, uint32_t lead)
{
    static uint32_t used[2];
    if (used[lasting] + lead + size > 0x0F000000u) {
        used[lasting] = 0;
    }
    const uint32_t address = (lasting ? 0xF0000000u : 0xE1000000u) + used[lasting] + lead;
    used[lasting] += (lead + size + LINE - 1) / LINE * LINE;
    return address;
}

static window *add_window(const char *name, void *start, uint32_t size, const char *memory)
{
    if (window_count == MAX_WINDOWS) {
        arenac_model_fault(NULL, "%s is one buffer too many", name);
    }
    window *buffer = &windows[window_count++];
    buffer->seen = start;
    buffer->size = size;
    buffer->memory = memory_named(memory);
    return buffer;
}

void arenac_model_map(const char *name, void *start, uint32_t size, uint32_t alignment, const char *memory)
{
    window *buffer = add_window(name, start, size, memory);
    const arenac_model_memory *home = memory_of(buffer);
    if (memory != NULL) {
        buffer->address = (home->address + used_bytes[buffer->memory] + alignment - 1) / alignment * alignment;
        used_bytes[buffer->memory] = buffer->address + size - home->address;
    } else {
        buffer->address = spare_address(true, size, 0);
    }
    if (home->cached) {
        buffer->stored = calloc(2, size);
        if (buffer->stored == NULL || (uintptr_t)start % LINE != 0 || size % LINE != 0) {
            arenac_model_fault(NULL, "%s is not whole cache lines, or the PC has no memory left for it", name);
        }
        buffer->fetched = buffer->stored + size;
    }
}

void arenac_model_map_flash(const char *name, void *start, uint32_t size, uint32_t address, const char *memory)
{
    window *buffer = add_window(name, start, size, memory);
    buffer->address = address;
    buffer->is_flash = true;
}

void arenac_model_reset_memory(void)
{
    for (const window *buffer = windows; buffer < windows + window_count; buffer++) {
        for (uint32_t i = 0; !buffer->is_flash && i < buffer->size; i++) {
            const uint32_t noise = arenac_model_random();
            buffer->seen[i] = (uint8_t)noise;
            if (buffer->stored != NULL) {
                buffer->stored[i] = buffer->fetched[i] = (uint8_t)(noise >> 8);
            }
        }
    }
}

uint32_t arenac_bus_address(const void *pointer, uint32_t size)
{
    const window *buffer = window_of(pointer);
    if (buffer != NULL) {
        return buffer->address + offset_in(buffer, pointer);
    }
    for (size_t i = 0; i < stranger_count && i < MAX_WINDOWS; i++) { /* reuse keeps the others from being forgotten */
        if (strangers[i].seen == pointer && strangers[i].size >= size) {
            return strangers[i].address;
        }
    }
    const uint32_t address = spare_address(false, size, (uint32_t)((uintptr_t)pointer % LINE));
    const window stranger = {(uint8_t *)(uintptr_t)pointer, address, size, memory_named(NULL), false, NULL, NULL};
    strangers[stranger_count++ % MAX_WINDOWS] = stranger;
    return address;
}
