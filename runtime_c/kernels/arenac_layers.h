/* The layers without weights. */
#ifndef ARENAC_LAYERS_H
#define ARENAC_LAYERS_H

#include "arenac_assembly.h"
#include "arenac_fixed_point.h"
#include "arenac_slice.h"

/* ---- Pooling. Padding counts towards neither the maximum nor the average. */

/* Neighbouring output pixels whose windows have the same rows and columns inside the input. */
typedef struct {
    int32_t rows, pixels, columns;
    int32_t reciprocal; /* of rows * columns, with 31 fractional bits */
} arenac_pool_run;

typedef void arenac_pool_routine(const int8_t *corner, int8_t *output, int32_t channels, const arenac_pool_run *run);

typedef struct {
    arenac_view input, output;
    arenac_axis y, x;
    int32_t whole_windows_end; /* the first output column whose window passes the input's right edge */
    bool average;
    arenac_output_range range;
    arenac_pool_routine *reduce; /* or NULL */
} arenac_pool_layer;

void arenac_pool(const arenac_pool_layer *layer, const int8_t *input, int8_t *output, const arenac_slice *slice);

/* ---- Addition, with broadcasting. The output may be either input. */

typedef struct {
    arenac_view view;
    int32_t zero_point;
    arenac_multiplier multiplier;
} arenac_addend;

typedef struct arenac_add_layer arenac_add_layer;
typedef void arenac_add_routine(const int8_t *first, const int8_t *second, int8_t *output, int32_t count,
                                const int32_t *tables, const arenac_add_layer *layer);

struct arenac_add_layer {
    arenac_addend first, second;
    arenac_view output;
    arenac_multiplier multiplier;
    arenac_output_range range;
    arenac_add_routine *run;
    const int32_t *tables; /* the output's mantissa and shift, then each input's scaled values by its byte */
};

arenac_add_routine arenac_add_run, arenac_add_by_tables;

void arenac_add(const arenac_add_layer *layer, const int8_t *first, const int8_t *second, int8_t *output,
                const arenac_slice *slice);

/* ---- One element in, one element out. If both have the same size, the output may be the input. */

typedef struct arenac_map_layer arenac_map_layer;
typedef void arenac_map_routine(const void *input, void *output, int32_t count, const arenac_map_layer *layer);

struct arenac_map_layer {
    const void *parameters; /* the routine's; for arenac_look_up, the output for each byte. First, for the assembly */
    arenac_view input, output;
    arenac_map_routine *convert;
    int32_t input_size, output_size; /* of one element */
};

void arenac_map(const arenac_map_layer *layer, const void *input, void *output, const arenac_slice *slice);
arenac_map_routine arenac_copy, arenac_flip_sign, arenac_look_up;

/* ---- Mean. Neighbouring axes of one kind are merged, which leaves at most three of each. */

typedef struct {
    int32_t extent, stride;
} arenac_loop;

typedef struct {
    arenac_loop kept[3], reduced[3]; /* outermost first */
    bool takes_fours;                /* one axis is reduced, and the last that is kept is dense, in whole words */
    int32_t bias;
    arenac_multiplier multiplier;
    arenac_output_range range;
} arenac_mean_layer;

void arenac_mean(const arenac_mean_layer *layer, const int8_t *input, int8_t *output);

/* ---- Softmax over each row of a dense tensor. The output may be the input. */

typedef struct {
    int32_t depth;
    const int32_t *exponentials; /* Q0.31, by distance below the row's largest value */
    int32_t table_size;          /* beyond it they are 0 */
} arenac_softmax_layer;

void arenac_softmax(const arenac_softmax_layer *layer, const int8_t *input, int8_t *output,
                    const arenac_slice *slice);
/* Faster, with more code, for a table of all 256 distances. */
void arenac_softmax_by_fours(const arenac_softmax_layer *layer, const int8_t *input, int8_t *output,
                             const arenac_slice *slice);

#endif
