#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include <math.h>

#include "arenac_exponential.h"
#include "arenac_functions.h"

typedef arenac_any_float f32;

#define FUNCTION(name, result) ARENAC_UNARY(name, f32, f32, ARENAC_NO_SETUP, result)
#define ROOT_OF_HALF 0.70710678f
#define ROOT_OF_2_OVER_PI 0.79788456f

ARENAC_INLINE float hard_swish(float x)
{
    return x * (x < -3.0f ? 0.0f : x > 3.0f ? 6.0f : x + 3.0f) / 6.0f;
}

FUNCTION(arenac_abs_float32, fabsf(x))
FUNCTION(arenac_ceil_float32, ceilf(x))
FUNCTION(arenac_cos_float32, cosf(x))
FUNCTION(arenac_elu_float32, x < 0.0f ? expm1f(x) : x)
FUNCTION(arenac_erf_float32, erff(x))
FUNCTION(arenac_exp_float32, arenac_exp(x))
FUNCTION(arenac_floor_float32, floorf(x))
FUNCTION(arenac_gelu_float32, 0.5f * x * erfcf(-ROOT_OF_HALF * x))
FUNCTION(arenac_gelu_by_tanh_float32, x * arenac_logistic(2.0f * ROOT_OF_2_OVER_PI * (x + 0.044715f * x * x * x)))
FUNCTION(arenac_hard_swish_float32, hard_swish(x))
FUNCTION(arenac_log_float32, logf(x))
FUNCTION(arenac_logistic_float32, arenac_logistic(x))
FUNCTION(arenac_neg_float32, -x)
FUNCTION(arenac_round_float32, rintf(x))
FUNCTION(arenac_rsqrt_float32, 1.0f / sqrtf(x))
FUNCTION(arenac_sign_float32, x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : 0.0f)
FUNCTION(arenac_sin_float32, sinf(x))
FUNCTION(arenac_sqrt_float32, sqrtf(x))
FUNCTION(arenac_square_float32, x * x)
FUNCTION(arenac_tanh_float32, arenac_tanh(x))
ARENAC_UNARY(arenac_clamp_float32, f32, f32, ARENAC_WITH(arenac_float_bounds), ARENAC_WITHIN(x, with))
ARENAC_UNARY(arenac_leaky_relu_float32, f32, f32, ARENAC_WITH(float), x > 0.0f ? x : x * with)
