/* The STM32 stream DMA at register level: copies, transfers to a peripheral, and double-buffered capture. */
#include "arenac_model_parts.h"

enum { LISR = 0x00, HISR = 0x04, LIFCR = 0x08, STREAMS = 0x10, SPACING = 0x18 };
enum { CR = 0x00, NDTR = 0x04, PAR = 0x08, M0AR = 0x0C, M1AR = 0x10, FCR = 0x14 };
enum {
    EN = 1, TEIE = 1 << 2, TCIE = 1 << 4, CIRC = 1 << 8, PINC = 1 << 9, MINC = 1 << 10, DBM = 1 << 18, CT = 1 << 19
};
enum { FROM_PERIPHERAL, TO_PERIPHERAL, COPY };
enum { TEIF = 1 << 3, TCIF = 1 << 5, ALL_FLAGS = 0x3D };

static const uint32_t flag_shifts[4] = {0, 6, 16, 22};

static uint32_t *field(arenac_controller *controller, uint32_t stream, uint32_t offset)
{
    return arenac_model_register(controller->address + STREAMS + SPACING * stream + offset);
}

static uint32_t *flags(arenac_controller *controller, uint32_t stream)
{
    return arenac_model_register(controller->address + (stream < 4 ? LISR : HISR));
}

static uint32_t bytes_of(arenac_controller *controller, uint32_t stream)
{
    return *field(controller, stream, NDTR) << (*field(controller, stream, CR) >> 11 & 3);
}

static void set_flag(arenac_controller *controller, uint32_t stream, bool well)
{
    *flags(controller, stream) |= (uint32_t)(well ? TCIF : TEIF) << flag_shifts[stream % 4];
    if (*field(controller, stream, CR) & (well ? TCIE : TEIE)) {
        arenac_model_raise_interrupt();
    }
}

static void ended(arenac_controller *controller, uint32_t stream, bool well)
{
    *field(controller, stream, NDTR) = 0;
    *field(controller, stream, CR) &= ~(uint32_t)EN;
    set_flag(controller, stream, well);
}

static uint32_t current_buffer(arenac_controller *controller, uint32_t stream)
{
    return *field(controller, stream, *field(controller, stream, CR) & CT ? M1AR : M0AR);
}

static void buffer_ended(arenac_controller *controller, uint32_t stream, bool well)
{
    *field(controller, stream, CR) ^= well ? CT : EN;
    set_flag(controller, stream, well);
}

static const char *misconfiguration(arenac_controller *controller, uint32_t stream)
{
    const uint32_t control = *field(controller, stream, CR), count = *field(controller, stream, NDTR);
    const uint32_t direction = control >> 6 & 3, item = 1u << (control >> 11 & 3);
    if (*flags(controller, stream) >> flag_shifts[stream % 4] & ALL_FLAGS) {
        return "flags of the transfer before are still set";
    }
    if (direction > COPY || !(control & MINC) || (direction == COPY) != ((control & PINC) != 0)) {
        return "memory addresses must advance, and a peripheral's must not";
    }
    if (direction == COPY && (!controller->memory_to_memory || !(*field(controller, stream, FCR) & 4))) {
        return "a copy needs the FIFO, and a controller that can copy";
    }
    if ((direction == FROM_PERIPHERAL) != ((control & DBM) != 0) || (direction != FROM_PERIPHERAL && control & CIRC)) {
        return "capture must be double-buffered, and nothing else may be";
    }
    if (count == 0 || count > 0xFFFF) {
        return "the count must be 1 to 65535";
    }
    if ((control >> 11 & 3) != (control >> 13 & 3) ||
        (*field(controller, stream, PAR) | *field(controller, stream, M0AR)) % item) {
        return "both addresses must be aligned to one item size";
    }
    return NULL;
}

static void enable(arenac_controller *controller, uint32_t stream)
{
    const char *problem = misconfiguration(controller, stream);
    if (problem != NULL) {
        arenac_model_fault(NULL, "%s stream %u cannot start: %s", controller->name, stream, problem);
    }
    const uint32_t control = *field(controller, stream, CR), direction = control >> 6 & 3;
    const uint32_t memory = *field(controller, stream, M0AR), mux = controller->request_mux;
    if (direction != COPY) {
        arenac_model_require_route(controller, direction == TO_PERIPHERAL, *field(controller, stream, PAR),
                                   mux != 0 ? *arenac_model_register(mux + 4 * stream) : control >> 25 & 7);
    }
    if (direction == FROM_PERIPHERAL) {
        arenac_model_listen((arenac_model_listener){controller, stream, 1u << (control >> 11 & 3),
                                                    bytes_of(controller, stream), current_buffer, buffer_ended});
        return;
    }
    arenac_model_begin((arenac_model_transfer){controller, stream, direction == COPY ? memory : 0,
                                               direction == COPY ? *field(controller, stream, PAR) : memory,
                                               bytes_of(controller, stream), 0, ended});
}

void arenac_model_stream_write(arenac_controller *controller, uint32_t offset, uint32_t value)
{
    if (offset < STREAMS) {
        *arenac_model_register(controller->address + offset % LIFCR) &= offset >= LIFCR ? ~value : UINT32_MAX;
        return;
    }
    const uint32_t stream = (offset - STREAMS) / SPACING, which = (offset - STREAMS) % SPACING;
    const uint32_t control = *field(controller, stream, CR);
    const bool is_idle_register = control & DBM && which == (control & CT ? M0AR : M1AR);
    if (control & EN && !is_idle_register && (which != CR || value & EN)) {
        arenac_model_fault(NULL, "%s stream %u is set up while it runs", controller->name, stream);
    }
    *field(controller, stream, which) = value;
    if (which == CR && value & EN) {
        enable(controller, stream);
    } else if (which == CR && control & EN) { /* stopping a stream sets its flag too */
        (void)arenac_model_cancel(controller, stream);
        set_flag(controller, stream, true);
    }
}
