#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include <math.h>

#include "arenac_resample.h"

typedef arenac_any_float f32;

ARENAC_POOLING(arenac_average_pool_float32, f32, float, arenac_float_bounds, 0.0f, total + x, total / (float)count)
ARENAC_POOLING(arenac_max_pool_float32, f32, float, arenac_float_bounds, with.low, x > total ? x : total, total)
ARENAC_POOLING(arenac_l2_pool_float32, f32, float, arenac_float_bounds, 0.0f, total + x * x,
               sqrtf(total / (float)count))

ARENAC_BILINEAR(arenac_resize_bilinear_float32, f32, float,
                (upper[0] * (1.0f - across) + upper[right] * across) * (1.0f - down) +
                    (lower[0] * (1.0f - across) + lower[right] * across) * down)
