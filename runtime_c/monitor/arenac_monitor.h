/* Lets `arenac verify` and `arenac run` drive a model over a serial line. arenac_monitor.c has the protocol. */
#ifndef ARENAC_MONITOR_H
#define ARENAC_MONITOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sends the bytes. They are not valid after it returns. */
typedef void arenac_monitor_send(const uint8_t *bytes, size_t count);

/* The next byte, or a negative number if none has come. It may wait for one. */
typedef int arenac_monitor_receive(void);

/* ---- For the generated code. */

#define ARENAC_MONITOR_FRAME_BYTES (14 + 256 + 4) /* header, data and CRC */

typedef struct {
    const char *const *description; /* a line for the model, then one for each input, output and layer */
    const uint32_t *port_bytes;     /* the inputs, then the outputs */
    uint32_t input_count, output_count, layer_count;
    int (*init)(void);
    void *(*input)(int index);
    int (*run)(void);
    const void *(*output)(int index);
    const uint32_t *(*profile)(void);
} arenac_monitor_model;

/* The monitor's state, which must start zeroed. */
typedef struct {
    uint32_t run_tag;
    int run_status;
    uint16_t length;
    bool is_escaped, is_started, has_run;
    uint8_t frame[ARENAC_MONITOR_FRAME_BYTES];
} arenac_monitor;

void arenac_monitor_poll(arenac_monitor *monitor, const arenac_monitor_model *model, arenac_monitor_send *send,
                         arenac_monitor_receive *receive);

#ifdef __cplusplus
}
#endif

#endif
