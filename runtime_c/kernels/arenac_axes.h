/* Layers that work along some axes of a dense tensor: reductions, running sums, softmax and normalisation. */
#ifndef ARENAC_AXES_H
#define ARENAC_AXES_H

#include "arenac_elements.h"
#include "arenac_slice.h"

/* Neighbouring axes of one kind are merged, which leaves at most three of each. Strides are in bytes. */
typedef struct {
    int32_t extent, input_stride, output_stride;
} arenac_walk;

typedef struct arenac_axes_layer arenac_axes_layer;
/* Computes all that belongs to one position on the kept axes. */
typedef void arenac_axes_routine(const void *input, void *output, const arenac_axes_layer *layer);

struct arenac_axes_layer {
    int32_t input_row_stride, output_row_stride;
    arenac_walk kept[3], along[3]; /* within a row, innermost first; an extent of 0 ends the list */
    arenac_axes_routine *run;
    const void *parameters; /* the routine's, if it has any */
};

void arenac_axes(const arenac_axes_layer *layer, const void *input, void *output, const arenac_slice *slice);

/* Runs `step` with each element `x` along the axes, in their order. */
#define ARENAC_ALONG_AXES(Type, step)                                                                   \
    for (int32_t outer = 0; outer == 0 || outer < layer->along[2].extent; outer++) {                    \
        for (int32_t middle = 0; middle == 0 || middle < layer->along[1].extent; middle++) {            \
            const uint8_t *line = (const uint8_t *)input + outer * layer->along[2].input_stride +       \
                                  middle * layer->along[1].input_stride;                                \
            const int32_t stride = layer->along[0].input_stride, end = layer->along[0].extent * stride; \
            for (int32_t at = 0; at < end; at += stride) {                                              \
                const Type x = *(const Type *)(const void *)(line + at);                                \
                step;                                                                                   \
            }                                                                                           \
        }                                                                                               \
    }

/* Defines a routine that folds each element `x` into a `total`, and makes `result` of that. */
#define ARENAC_REDUCTION(name, Type, Total, first, next, result)               \
    void name(const void *input, void *output, const arenac_axes_layer *layer) \
    {                                                                          \
        Total total = first;                                                   \
        ARENAC_ALONG_AXES(Type, total = next)                                  \
        *(Type *)output = (Type)(result);                                      \
    }

/* Defines a routine that finds the first element `x` which `wins` against the `best` before it. */
#define ARENAC_SEARCH(name, Type, wins)                                                       \
    void name(const void *input, void *output, const arenac_axes_layer *layer)                \
    {                                                                                         \
        Type best = *(const Type *)input;                                                     \
        int32_t index = 0, found = 0;                                                         \
        ARENAC_ALONG_AXES(Type, if (wins) { best = x; found = index; } index++)               \
        arenac_store_wide(output, 0, *(const arenac_element_type *)layer->parameters, found); \
    }

/* Defines a routine that lists the positions of the largest elements of a row. `x` goes before each `y` it `beats`. */
#define ARENAC_TOP(name, Type, beats)                                          \
    void name(const void *input, void *output, const arenac_axes_layer *layer) \
    {                                                                          \
        const int32_t count = *(const int32_t *)layer->parameters;             \
        const Type *row = input;                                               \
        arenac_any_int32 *best = output;                                       \
        for (int32_t i = 0; i < layer->along[0].extent; i++) {                 \
            int32_t place = arenac_min(i, count);                              \
            for (; place > 0; place--) {                                       \
                const Type x = row[i], y = row[best[place - 1]];               \
                if (!(beats)) {                                                \
                    break;                                                     \
                }                                                              \
                if (place < count) {                                           \
                    best[place] = best[place - 1];                             \
                }                                                              \
            }                                                                  \
            if (place < count) {                                               \
                best[place] = i;                                               \
            }                                                                  \
        }                                                                      \
    }

/* ---- On stored values. A mean and a top take their count as an int32_t, and a search the type of its result. */

arenac_axes_routine arenac_reduce_max_int8, arenac_reduce_max_uint8, arenac_reduce_max_int16, arenac_reduce_max_int32,
    arenac_reduce_max_int64, arenac_reduce_max_float32;
arenac_axes_routine arenac_reduce_min_int8, arenac_reduce_min_uint8, arenac_reduce_min_int16, arenac_reduce_min_int32,
    arenac_reduce_min_int64, arenac_reduce_min_float32;
arenac_axes_routine arenac_arg_max_int8, arenac_arg_max_uint8, arenac_arg_max_int16, arenac_arg_max_int32,
    arenac_arg_max_int64, arenac_arg_max_float32;
arenac_axes_routine arenac_arg_min_int8, arenac_arg_min_uint8, arenac_arg_min_int16, arenac_arg_min_int32,
    arenac_arg_min_int64, arenac_arg_min_float32;
arenac_axes_routine arenac_top_int8, arenac_top_uint8, arenac_top_int16, arenac_top_int32, arenac_top_int64,
    arenac_top_float32;
arenac_axes_routine arenac_sum_int32, arenac_sum_int64, arenac_sum_float32;
arenac_axes_routine arenac_mean_int32, arenac_mean_int64, arenac_mean_float32;
arenac_axes_routine arenac_reduce_prod_int32, arenac_reduce_prod_int64, arenac_reduce_prod_float32;

/* ---- On quantised values. The multiplier of a mean includes its division. */

typedef struct {
    int32_t bias;
    arenac_multiplier multiplier;
    arenac_output_range range;
} arenac_summation;

arenac_axes_routine arenac_sum_int8, arenac_sum_uint8, arenac_sum_int16;

typedef struct {
    int32_t zero_point, mantissa, shift; /* the mantissa has 16 bits */
    arenac_output_range range;
} arenac_factors;

arenac_axes_routine arenac_reduce_prod_int8, arenac_reduce_prod_int16;

/* ---- Running sums along one axis. The output may be the input. */

typedef struct {
    bool exclusive, reverse;
    arenac_element_type type;
    int32_t zero_point;       /* for int8, */
    arenac_summation scaling; /* whose sums start from no bias */
} arenac_running_sum;

arenac_axes_routine arenac_cumsum_integers, arenac_cumsum_float32;

/* ---- Along the last axis. The output may be an input of its type. */

/* Of 8-bit inputs. Qm.n is an int32 with m integer and n fraction bits. */
typedef struct {
    arenac_element_type input_type, output_type;
    int32_t low, high;                     /* of the output */
    const int32_t *exponentials;           /* Q0.31, by distance below the largest input */
    int32_t table_size;                    /* beyond it they are 0 */
    int32_t radius;                        /* for the logarithm: the largest distance that counts, */
    arenac_multiplier multiplier, inverse; /* and the factors to Q5.26 and back */
} arenac_exponentiation;

arenac_axes_routine arenac_softmax_bytes, arenac_log_softmax_bytes;

typedef struct {
    arenac_multiplier multiplier;
    const int16_t *exponentials, *reciprocals; /* for arenac_interpolated() */
} arenac_softmax_tables;

arenac_axes_routine arenac_softmax_int16;

/* Their parameter is the zero point, as an int32_t. */
arenac_axes_routine arenac_l2_normalization_int8, arenac_l2_normalization_uint8;

/* The parameter of the first is beta, as a float. */
arenac_axes_routine arenac_softmax_float32, arenac_log_softmax_float32, arenac_l2_normalization_float32;

#endif
