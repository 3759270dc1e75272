/* The routines of arenac_map() that compute, each with the type of its parameters. */
#ifndef ARENAC_FUNCTIONS_H
#define ARENAC_FUNCTIONS_H

#include "arenac_elements.h"
#include "arenac_layers.h"

/* ---- To and from float32. */

typedef struct {
    float scale;
    int32_t zero_point;
} arenac_quantization;

arenac_map_routine arenac_quantize_int8, arenac_quantize_uint8, arenac_quantize_int16;
arenac_map_routine arenac_dequantize_int8, arenac_dequantize_uint8, arenac_dequantize_int16;

/* As C converts. Where C leaves it open, a float is limited to int64 and then wraps, and NaN gives 0. */
typedef struct {
    arenac_element_type from, to;
} arenac_cast;

arenac_map_routine arenac_cast_integers, arenac_cast_to_float, arenac_cast_from_float;

/* ---- Of integers that are too wide for a table. */

typedef struct {
    arenac_cast types;
    int32_t zero_point;
    arenac_multiplier multiplier;
    arenac_output_range range;
} arenac_rescaling;

arenac_map_routine arenac_rescale;

typedef struct {
    arenac_multiplier positive, negative;
    int32_t negative_sign, result_sign; /* before and after a negative input is scaled */
} arenac_slopes;

arenac_map_routine arenac_two_slopes_int16;

typedef struct {
    int32_t multiplier, shift; /* to steps of 1 / (3 * 4096) */
    const uint16_t *table;     /* the logistic function at steps of 1 / 24 */
} arenac_sigmoid;

arenac_map_routine arenac_logistic_int16, arenac_tanh_int16;

typedef struct {
    const int16_t *table; /* for arenac_interpolated() */
    const int16_t *steep; /* each output from `first_steep` on, where the function bends too sharply for that */
    int32_t first_steep;
    uint32_t steep_count;
} arenac_interpolation;

arenac_map_routine arenac_interpolate_int16;

/* ---- Of float32. Clamping takes arenac_float_bounds, and the leaky ReLU its slope. */

arenac_map_routine arenac_abs_float32, arenac_ceil_float32, arenac_clamp_float32, arenac_cos_float32,
    arenac_elu_float32, arenac_erf_float32, arenac_exp_float32, arenac_floor_float32, arenac_gelu_float32,
    arenac_gelu_by_tanh_float32, arenac_hard_swish_float32, arenac_leaky_relu_float32, arenac_log_float32,
    arenac_logistic_float32, arenac_neg_float32, arenac_round_float32, arenac_rsqrt_float32, arenac_sign_float32,
    arenac_sin_float32, arenac_sqrt_float32, arenac_square_float32, arenac_tanh_float32;

/* Defines a routine that makes `result` of each element `x`. `setup` runs once before. */
#define ARENAC_UNARY(name, Input, Output, setup, result)                                     \
    void name(const void *input, void *output, int32_t count, const arenac_map_layer *layer) \
    {                                                                                        \
        const Input *source = input;                                                         \
        Output *target = output;                                                             \
        (void)layer;                                                                         \
        setup;                                                                               \
        for (int32_t i = 0; i < count; i++) {                                                \
            const Input x = source[i];                                                       \
            target[i] = (Output)(result);                                                    \
        }                                                                                    \
    }

#endif
