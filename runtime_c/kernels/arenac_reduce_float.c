#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include <float.h>
#include <math.h>

#include "arenac_axes.h"
#include "arenac_exponential.h"

typedef arenac_any_float f32;

#define LEAST_NORM 1e-6f

ARENAC_REDUCTION(arenac_reduce_max_float32, f32, float, -FLT_MAX, x > total ? x : total, total)
ARENAC_REDUCTION(arenac_reduce_min_float32, f32, float, FLT_MAX, x < total ? x : total, total)
ARENAC_REDUCTION(arenac_sum_float32, f32, float, 0.0f, total + x, total)
ARENAC_REDUCTION(arenac_mean_float32, f32, float, 0.0f, total + x, total / (float)*(const int32_t *)layer->parameters)
ARENAC_REDUCTION(arenac_reduce_prod_float32, f32, float, 1.0f, total * x, total)
ARENAC_SEARCH(arenac_arg_max_float32, f32, x > best)
ARENAC_SEARCH(arenac_arg_min_float32, f32, x < best)
ARENAC_TOP(arenac_top_float32, f32, x > y || (isnan(y) && !isnan(x)))

void arenac_cumsum_float32(const void *input, void *output, const arenac_axes_layer *layer)
{
    const arenac_running_sum *with = layer->parameters;
    const int32_t count = layer->along[0].extent, stride = layer->along[0].input_stride / (int32_t)sizeof(float);
    float total = 0.0f;
    for (int32_t i = 0; i < count; i++) {
        const int32_t at = (with->reverse ? count - 1 - i : i) * stride;
        const float before = total;
        total += ((const f32 *)input)[at];
        ((f32 *)output)[at] = with->exclusive ? before : total;
    }
}

static float largest_of(const f32 *values, int32_t count)
{
    float largest = values[0];
    for (int32_t i = 1; i < count; i++) {
        largest = values[i] > largest ? values[i] : largest;
    }
    return largest;
}

static void divide(const f32 *source, f32 *target, int32_t count, float divisor)
{
    for (int32_t i = 0; i < count; i++) {
        target[i] = source[i] / divisor;
    }
}

void arenac_softmax_float32(const void *input, void *output, const arenac_axes_layer *layer)
{
    const int32_t depth = layer->along[0].extent;
    const f32 *source = input;
    f32 *target = output;
    const float beta = *(const float *)layer->parameters, largest = largest_of(source, depth);
    float sum = 0.0f;
    for (int32_t i = 0; i < depth; i++) {
        target[i] = arenac_exp((source[i] - largest) * beta);
        sum += target[i];
    }
    divide(target, target, depth, sum);
}

void arenac_log_softmax_float32(const void *input, void *output, const arenac_axes_layer *layer)
{
    const int32_t depth = layer->along[0].extent;
    const f32 *source = input;
    f32 *target = output;
    const float largest = largest_of(source, depth);
    float sum = 0.0f;
    for (int32_t i = 0; i < depth; i++) {
        sum += arenac_exp(source[i] - largest);
    }
    const float logarithm = logf(sum);
    for (int32_t i = 0; i < depth; i++) {
        target[i] = source[i] - largest - logarithm;
    }
}

void arenac_l2_normalization_float32(const void *input, void *output, const arenac_axes_layer *layer)
{
    float sum = 0.0f;
    ARENAC_ALONG_AXES(f32, sum += x * x)
    const float norm = sqrtf(sum);
    divide(input, output, layer->along[0].extent, norm < LEAST_NORM ? LEAST_NORM : norm);
}
