/* The conversions to and from float32, which need no libm. */
#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_functions.h"

typedef arenac_any_float f32;

#define MOST_STEPS 131072.0f
#define LARGEST_FLOAT_IN_INT64 0x1.fffffep62f

ARENAC_INLINE int32_t quantized(float value, arenac_quantization with, int32_t low, int32_t high)
{
    /* Limited first, since converting NaN or a huge value to an integer is undefined. */
    const float steps = value / with.scale;
    const float limited = steps > MOST_STEPS ? MOST_STEPS : steps > -MOST_STEPS ? steps : -MOST_STEPS;
    const int32_t halves = (int32_t)(2.0f * limited);
    return arenac_min(arenac_max((halves + (halves < 0 ? -1 : 1)) / 2 + with.zero_point, low), high);
}

#define QUANTIZE(name, Type, low, high) \
    ARENAC_UNARY(name, f32, Type, ARENAC_WITH(arenac_quantization), quantized(x, with, low, high))
#define DEQUANTIZE(name, Type) \
    ARENAC_UNARY(name, Type, f32, ARENAC_WITH(arenac_quantization), (float)(x - with.zero_point) * with.scale)

QUANTIZE(arenac_quantize_int8, int8_t, INT8_MIN, INT8_MAX)
QUANTIZE(arenac_quantize_uint8, uint8_t, 0, UINT8_MAX)
QUANTIZE(arenac_quantize_int16, arenac_any_int16, INT16_MIN, INT16_MAX)
DEQUANTIZE(arenac_dequantize_int8, int8_t)
DEQUANTIZE(arenac_dequantize_uint8, uint8_t)
DEQUANTIZE(arenac_dequantize_int16, arenac_any_int16)

void arenac_cast_to_float(const void *input, void *output, int32_t count, const arenac_map_layer *layer)
{
    ARENAC_WITH(arenac_cast);
    f32 *target = output;
    for (int32_t i = 0; i < count; i++) { /* an FPU converts only 32 bits */
        target[i] = with.from <= ARENAC_OF_INT32 ? (float)arenac_load_integer(input, i, with.from)
                                                 : (float)arenac_load_wide(input, i, with.from);
    }
}

static int64_t truncated(float value)
{
    if (value > -0x1p31f && value < 0x1p31f) {
        return (int32_t)value;
    }
    if (value < 0.0f) {
        return value > -0x1p63f ? (int64_t)value : INT64_MIN;
    }
    return value > 0.0f ? (int64_t)(value < LARGEST_FLOAT_IN_INT64 ? value : LARGEST_FLOAT_IN_INT64) : 0;
}

void arenac_cast_from_float(const void *input, void *output, int32_t count, const arenac_map_layer *layer)
{
    ARENAC_WITH(arenac_cast);
    const f32 *source = input;
    for (int32_t i = 0; i < count; i++) {
        arenac_store_wide(output, i, with.to, with.to == ARENAC_OF_BOOL ? source[i] != 0.0f : truncated(source[i]));
    }
}
