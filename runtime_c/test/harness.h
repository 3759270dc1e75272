/* Drives a generated model as an application would. selftest.c and runner.c supply the data and judge it. */
#ifndef ARENAC_TEST_HARNESS_H
#define ARENAC_TEST_HARNESS_H

#include "kernels/arenac_slice.h"
#include "platform.h"

typedef struct {
    const char *name;
    arenac_view view;
    int32_t item_size;
} harness_layer;

typedef struct {
    uint32_t bytes;
    uint32_t capacity;
    uint8_t *buffer; /* the application's end of a DMA transfer, where one is needed */
    const uint8_t *slot;
} harness_port;

/* A function that the model lacks is NULL. */
typedef struct {
    void *(*input_acquire)(int index);
    int (*input_fetch)(int index, const void *source);
    int (*input_request)(int index);
    int (*input_submit)(int index, arenac_master writer);
    const void *(*output_acquire)(int index, arenac_master reader);
    int (*output_drain)(int index, void *destination, size_t capacity);
    int (*output_send)(int index);
    int (*output_release)(int index);
    int (*capture_start)(void);
    void (*capture_stop)(void);
    int (*input_ready)(int index);
    /* For a source of samples: the bytes of a value of the input, and of a sample. Otherwise 0. */
    uint32_t value_bytes, sample_bytes;
    bool skips_right_channel;
    const char *source_memory, *destination_memory; /* where the channels reach, if not the application's memory */
    bool runs_on_chip; /* the slot test can run on the chip: it needs no peripheral, and its buffers fit */
} harness_slot_functions;

typedef struct {
    int call, arena;
    uint32_t offset, size;
} harness_range;

typedef struct {
    int bands; /* the number of bands in which the input arrives */
    bool shares_io;
    void (*after_call)(int call); /* or NULL */
    int input_count, output_count, layer_count;
    harness_port *inputs, *outputs;
    const harness_layer *layers;
    uint32_t *checksums, *ticks; /* for each layer, in the last run */
    int (*init)(void);
    int (*reset)(void); /* NULL if the model has no state */
    void *(*input)(int index);
    int (*run)(void);
    const void *(*output)(int index);
    const harness_slot_functions *slots; /* NULL without them */
    void (*run_on_hardware)(int vectors); /* NULL if the plan touches no hardware */
} harness_model;

/* ---- From model.c */

extern const harness_model model;
/* Room for an input that comes in bands. Only a test that reads its vectors from a file links it. */
extern uint8_t harness_frame[];

/* On a PC: the bytes that the CPU touches in each call of a layer, for the hardware model to check. */
typedef struct {
    const char *name;
    const uint8_t *start;
    uint32_t size;
    int first_step, last_step;
    const uint8_t *(*slot_in_use)(void); /* NULL unless it has slots */
} harness_buffer;

typedef struct {
    int step; /* in the schedule, with its loops unrolled */
    int layer, buffer;
    uint32_t offset, size, rows, stride;
    bool writes;
} harness_access;

extern const harness_buffer harness_buffers[]; /* ends with a name of NULL */
extern const harness_access harness_accesses[]; /* ends with a step of -1 */

/* ---- From golden.c: test vectors, with the numpy reference's results when they run in order after a reset */

typedef struct {
    const uint32_t *const *inputs, *const *outputs;
    const uint32_t *layer_checksums;
} golden_vector;

extern const golden_vector golden_vectors[];
extern const int golden_vector_count;

/* False for each layer that depends on floating-point arithmetic, and so has no checksum. */
extern const bool golden_layer_is_exact[];
/* True if an output may be off by a rounding error. */
extern const bool golden_has_tolerance;
bool golden_output_agrees(int vector, int index, const void *bytes);

/* ---- From harness.c */

/* Runs each vector once through the four basic functions. */
void harness_run_plain(int vectors);
/* Called after each call of a layer, and with -1 when a run begins. */
extern void (*harness_observer)(int layer);
void harness_run_model(int vector);
/* Is called when a run wants another band. */
extern void (*harness_next_band)(int vector, int band);
uint32_t harness_band_bytes(int index);
const void *harness_band(int vector, int index, int band);
void harness_load(int vector, int index, int band, void *buffer);
/* Overwrites the bytes that are dead after a call. Calls must come in order, from 0. */
void harness_poison(const harness_range *ranges, void *const *arenas, int call);
void harness_note_slice(int layer, const void *output, const arenac_slice *slice);
/* Describes the current pass, for messages. */
extern const char *harness_pass;
void harness_print_number(uint32_t value);
void harness_fail(const char *what, int vector);
void harness_require(int status, int vector);

/* ---- From harness.c, if the model uses DMA, the MPU or a clock */

/* Runs the vectors through the slots. */
void harness_stream(int vectors);

/* On a PC, runs the vectors under each policy of the hardware model. */
void harness_run_on_hardware(int vectors);

/* ---- From selftest.c or runner.c */

/* Returns the input's bytes: in `buffer`, or anywhere else. `buffer` is NULL for bands, and on a chip with slots. */
const void *harness_input_of(int vector, int index, void *buffer);
void harness_layers_done(int vector);
void harness_take_result(int vector, int index, const void *bytes);

#endif
