/* The PC sends a request, and repeats it until the reply arrives. The monitor never speaks first.
 *
 * A frame is a header, up to 256 bytes of data, and the CRC-32 of both. It travels between two FLAG bytes; within
 * it, FLAG, ESCAPE and a line feed are sent as ESCAPE and the byte XOR 0x20. Anything else on the line is ignored.
 * The header, in little-endian order:
 *
 *     version 1, command 1, tag 4     the same in every version, so that a mismatch can be reported
 *     index 2                         in a reply, the outcome
 *     offset 4, count 2               in a reply, count is the number of bytes written or read
 *
 * A reply has its request's tag. Every request but RUN may be carried out twice; RUN is known again by its tag. */
#include "monitor/arenac_monitor.h"

#include <string.h>

#include "arenac_internal.h"

enum { VERSION = 1, FLAG = 0x7E, ESCAPE = 0x7D, ESCAPE_MASK = 0x20, REPLY = 0x80 };
enum { AT_VERSION = 0, AT_COMMAND = 1, AT_TAG = 2, AT_INDEX = 6, AT_OFFSET = 8, AT_COUNT = 12, AT_DATA = 14 };
enum { CRC_BYTES = 4, MAX_DATA = ARENAC_MONITOR_FRAME_BYTES - AT_DATA - CRC_BYTES };
enum { DESCRIBE, START, WRITE_INPUT, RUN, READ_OUTPUT, READ_CYCLES };
enum { DONE, MODEL_FAILED, BAD_REQUEST, NOT_STARTED }; /* after MODEL_FAILED, the data is the error's name */

static uint32_t load(const uint8_t *bytes, size_t size)
{
    uint32_t value = 0;
    (void)memcpy(&value, bytes, size);
    return value;
}

static void store(uint8_t *bytes, size_t size, uint32_t value)
{
    (void)memcpy(bytes, &value, size);
}

static uint32_t crc32(const uint8_t *bytes, size_t size)
{
    uint32_t crc = 0xFFFFFFFFu;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
        }
    }
    return ~crc;
}

static void send_frame(const uint8_t *frame, size_t size, arenac_monitor_send *send)
{
    uint8_t piece[32];
    size_t used = 1;
    piece[0] = FLAG;
    for (size_t i = 0; i < size; i++) {
        /* Line feeds are escaped too, since console drivers may put a carriage return before them. */
        const bool is_special = frame[i] == FLAG || frame[i] == ESCAPE || frame[i] == '\n';
        if (is_special) {
            piece[used++] = ESCAPE;
        }
        piece[used++] = (uint8_t)(is_special ? frame[i] ^ ESCAPE_MASK : frame[i]);
        if (used + 2 >= sizeof piece) {
            send(piece, used);
            used = 0;
        }
    }
    piece[used++] = FLAG;
    send(piece, used);
}

/* The command handlers. Each overwrites the request with its reply, and returns the reply's number of data bytes. */

static uint32_t reply(uint8_t *frame, uint32_t outcome, const void *data, uint32_t size)
{
    store(frame + AT_INDEX, 2, outcome);
    store(frame + AT_COUNT, 2, size);
    if (data == NULL) {
        return 0;
    }
    (void)memcpy(frame + AT_DATA, data, size);
    return size;
}

static uint32_t reply_text(uint8_t *frame, uint32_t outcome, const char *text)
{
    uint32_t length = 0;
    while (length < MAX_DATA && text[length] != '\0') {
        length++;
    }
    return reply(frame, outcome, text, length);
}

static uint32_t reply_status(uint8_t *frame, int status)
{
    if (status == ARENAC_OK) {
        return reply(frame, DONE, NULL, 0);
    }
    return reply_text(frame, MODEL_FAILED, arenac_status_name(status));
}

static uint32_t reply_part(uint8_t *frame, const void *whole, uint32_t size)
{
    const uint32_t offset = load(frame + AT_OFFSET, 4), count = load(frame + AT_COUNT, 2);
    if (whole == NULL || offset > size || count > MAX_DATA) {
        return reply(frame, BAD_REQUEST, NULL, 0);
    }
    return reply(frame, DONE, (const uint8_t *)whole + offset, count < size - offset ? count : size - offset);
}

static uint32_t write_input(uint8_t *frame, uint32_t count, uint8_t *input, uint32_t size)
{
    const uint32_t offset = load(frame + AT_OFFSET, 4);
    if (input == NULL || offset > size || count > size - offset) {
        return reply(frame, BAD_REQUEST, NULL, 0);
    }
    (void)memcpy(input + offset, frame + AT_DATA, count);
    return reply(frame, DONE, NULL, count);
}

static uint32_t run_once(arenac_monitor *monitor, const arenac_monitor_model *model)
{
    const uint32_t tag = load(monitor->frame + AT_TAG, 4);
    if (!monitor->has_run || tag != monitor->run_tag) { /* a second run would find the inputs overwritten */
        monitor->run_status = model->run();
        monitor->run_tag = tag;
        monitor->has_run = true;
    }
    return reply_status(monitor->frame, monitor->run_status);
}

static uint32_t carry_out(arenac_monitor *monitor, const arenac_monitor_model *model, uint32_t data_size)
{
    uint8_t *frame = monitor->frame;
    const uint32_t command = frame[AT_COMMAND], index = load(frame + AT_INDEX, 2);
    if (frame[AT_VERSION] != VERSION) {
        return reply(frame, BAD_REQUEST, NULL, 0);
    }
    if (command == DESCRIBE && index <= model->input_count + model->output_count + model->layer_count) {
        return reply_text(frame, DONE, model->description[index]);
    }
    if (command == START) {
        const int status = model->init();
        monitor->is_started = status == ARENAC_OK;
        monitor->has_run = false;
        return reply_status(frame, status);
    }
    if (!monitor->is_started) { /* the board was reset, and what the PC wrote is lost */
        return reply(frame, NOT_STARTED, NULL, 0);
    }
    if (command == WRITE_INPUT && index < model->input_count) {
        return write_input(frame, data_size, model->input((int)index), model->port_bytes[index]);
    }
    if (command == RUN) {
        return run_once(monitor, model);
    }
    if (command == READ_OUTPUT && index < model->output_count) {
        return reply_part(frame, model->output((int)index), model->port_bytes[model->input_count + index]);
    }
    if (command == READ_CYCLES) {
        return reply_part(frame, model->profile(), model->layer_count * 4);
    }
    return reply(frame, BAD_REQUEST, NULL, 0);
}

static bool holds_request(const arenac_monitor *monitor)
{
    if (monitor->length < AT_DATA + CRC_BYTES || monitor->length > sizeof monitor->frame) {
        return false;
    }
    const size_t size = (size_t)monitor->length - CRC_BYTES;
    const bool is_echo = monitor->frame[AT_COMMAND] & REPLY; /* our own reply, echoed on a single-wire line */
    return !is_echo && crc32(monitor->frame, size) == load(monitor->frame + size, CRC_BYTES);
}

static void answer(arenac_monitor *monitor, const arenac_monitor_model *model, arenac_monitor_send *send)
{
    uint8_t *frame = monitor->frame;
    const size_t size = AT_DATA + carry_out(monitor, model, (uint32_t)monitor->length - AT_DATA - CRC_BYTES);
    frame[AT_VERSION] = VERSION;
    frame[AT_COMMAND] |= REPLY;
    store(frame + size, CRC_BYTES, crc32(frame, size));
    send_frame(frame, size + CRC_BYTES, send);
}

void arenac_monitor_poll(arenac_monitor *monitor, const arenac_monitor_model *model, arenac_monitor_send *send,
                         arenac_monitor_receive *receive)
{
    for (int byte = receive(); byte >= 0; byte = receive()) {
        if (byte == FLAG) {
            const bool is_request = holds_request(monitor);
            if (is_request) {
                answer(monitor, model, send);
            }
            monitor->length = 0;
            monitor->is_escaped = false;
            if (is_request) {
                return;
            }
        } else if (byte == ESCAPE) {
            monitor->is_escaped = true;
        } else if (monitor->length < sizeof monitor->frame) {
            monitor->frame[monitor->length++] = (uint8_t)(monitor->is_escaped ? byte ^ ESCAPE_MASK : byte);
            monitor->is_escaped = false;
        } else {
            monitor->length = sizeof monitor->frame + 1; /* too long for a request */
        }
    }
}
