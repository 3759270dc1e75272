/* One element of each input makes one of the output. Inputs broadcast, and the output may be one of them. */
#ifndef ARENAC_COMBINE_H
#define ARENAC_COMBINE_H

#include "arenac_assembly.h"
#include "arenac_elements.h"
#include "arenac_slice.h"

#define ARENAC_MOST_COMBINED 3

typedef struct {
    arenac_view view;
    int32_t step;           /* bytes from one channel to the next; 0 repeats one */
    const int32_t *columns; /* each column's offset, where no stride gives them; else NULL */
} arenac_combined;

typedef struct arenac_combine_layer arenac_combine_layer;
typedef void arenac_combine_routine(const uint8_t *const inputs[], void *output, int32_t count,
                                    const arenac_combine_layer *layer);

struct arenac_combine_layer {
    const arenac_combined *inputs;
    int32_t input_count;
    arenac_view output;
    int32_t output_size; /* of one element */
    arenac_combine_routine *run;
    const void *parameters; /* the routine's, if it has any */
    /* Assembly for this layer's two inputs, which takes the place of `run`; or NULL. */
    void (*by_rows)(const void *first, const void *second, void *output, int32_t rows);
};

void arenac_combine(const arenac_combine_layer *layer, const void *const inputs[], void *output,
                    const arenac_slice *slice);

/* For a layer with a routine in assembly. The compiler keeps only the path that it takes, and the constants of that. */
ARENAC_INLINE void arenac_combine_rows(const arenac_combine_layer *layer, const void *const inputs[], void *output,
                                       const arenac_slice *slice)
{
    if (layer->by_rows != NULL) {
        layer->by_rows(inputs[0], inputs[1], output, slice->rows);
    } else {
        arenac_combine(layer, inputs, output, slice);
    }
}

/* Defines a routine that makes `result` of the elements `a` and `b`. `setup` runs once before. */
#define ARENAC_BINARY(name, First, Second, Output, setup, result)                                            \
    void name(const uint8_t *const inputs[], void *output, int32_t count, const arenac_combine_layer *layer) \
    {                                                                                                        \
        const int32_t first_step = layer->inputs[0].step, second_step = layer->inputs[1].step;               \
        const uint8_t *first = inputs[0], *second = inputs[1];                                               \
        Output *target = output, *const end = target + count;                                                \
        setup;                                                                                               \
        for (; target < end; first += first_step, second += second_step) {                                   \
            const First a = *(const First *)(const void *)first;                                             \
            const Second b = *(const Second *)(const void *)second;                                          \
            *target++ = (Output)(result);                                                                    \
        }                                                                                                    \
    }

/* ---- On stored values. */

arenac_combine_routine arenac_select;
arenac_combine_routine arenac_maximum_int8, arenac_maximum_uint8, arenac_maximum_int16;
arenac_combine_routine arenac_minimum_int8, arenac_minimum_uint8, arenac_minimum_int16;
arenac_combine_routine arenac_maximum_int32, arenac_minimum_int32, arenac_add_int32, arenac_mul_int32, arenac_div_int32;

/* Integers wrap, and give 0 for a division by 0 or a negative exponent. */
typedef enum {
    ARENAC_ADD,
    ARENAC_SUB,
    ARENAC_MUL,
    ARENAC_DIV,
    ARENAC_FLOOR_DIV,
    ARENAC_FLOOR_MOD,
    ARENAC_POW,
    ARENAC_SQUARED_DIFFERENCE,
    ARENAC_MAXIMUM,
    ARENAC_MINIMUM
} arenac_integer_function;

typedef struct {
    arenac_integer_function function;
    int64_t low, high;
} arenac_calculation;

arenac_combine_routine arenac_calculate_int32, arenac_calculate_int64;

/* A comparison's result for each way in which the first input can relate to the second. */
typedef struct {
    uint8_t less, equal, greater, unordered;
} arenac_outcomes;

arenac_combine_routine arenac_compare_int8, arenac_compare_uint8, arenac_compare_int16, arenac_compare_int32,
    arenac_compare_int64, arenac_compare_float32;

/* The first four take arenac_float_bounds. */
arenac_combine_routine arenac_add_float32, arenac_sub_float32, arenac_mul_float32, arenac_div_float32,
    arenac_squared_difference_float32, arenac_maximum_float32, arenac_minimum_float32, arenac_prelu_float32,
    arenac_floor_div_float32, arenac_floor_mod_float32, arenac_pow_float32;

/* For two inputs without gaps, such as a frame and its window, and bounds that pass every finite number. */
arenac_combine_routine arenac_add_rows_float32, arenac_mul_rows_float32;

/* ---- On quantised values. */

/* Brings both inputs to one scale. */
typedef struct {
    int32_t zero_points[2];
    arenac_multiplier inputs[2];
    arenac_multiplier multiplier;
    arenac_output_range range;
    arenac_outcomes outcomes;
} arenac_alignment;

arenac_combine_routine arenac_add_int8, arenac_add_uint8, arenac_add_int16;
arenac_combine_routine arenac_sub_int8, arenac_sub_uint8, arenac_sub_int16;
arenac_combine_routine arenac_squared_difference_int8, arenac_squared_difference_int16;
arenac_combine_routine arenac_compare_scaled_int8, arenac_compare_scaled_uint8, arenac_compare_scaled_int16;

typedef struct {
    int32_t zero_points[2];
    arenac_multiplier multiplier;
    arenac_output_range range;
    arenac_multiplier positive; /* of a PRELU's input */
} arenac_product;

arenac_combine_routine arenac_mul_int8, arenac_mul_uint8, arenac_mul_int16;
arenac_combine_routine arenac_div_int8, arenac_div_uint8, arenac_div_int16;
arenac_combine_routine arenac_prelu_int8, arenac_prelu_uint8, arenac_prelu_int16;

#endif
