/* The types of a tensor's elements. Tensors take turns in an arena's bytes, so each type may alias any other. */
#ifndef ARENAC_ELEMENTS_H
#define ARENAC_ELEMENTS_H

#include "arenac_fixed_point.h"

typedef int16_t arenac_any_int16 ARENAC_MAY_ALIAS;
typedef int32_t arenac_any_int32 ARENAC_MAY_ALIAS;
typedef int64_t arenac_any_int64 ARENAC_MAY_ALIAS ARENAC_ALIGNED(4);
typedef float arenac_any_float ARENAC_MAY_ALIAS;

/* For the routines that take several types. A bool is a byte of 0 or 1. */
typedef enum {
    ARENAC_OF_BOOL,
    ARENAC_OF_INT8,
    ARENAC_OF_UINT8,
    ARENAC_OF_INT16,
    ARENAC_OF_INT32,
    ARENAC_OF_UINT32,
    ARENAC_OF_INT64,
    ARENAC_OF_FLOAT32
} arenac_element_type;

typedef struct {
    float low, high;
} arenac_float_bounds;

/* Of an integer type of at most 32 bits. */
ARENAC_INLINE int32_t arenac_load_integer(const void *elements, int32_t i, arenac_element_type type)
{
    if (type == ARENAC_OF_INT16) {
        return ((const arenac_any_int16 *)elements)[i];
    }
    if (type == ARENAC_OF_INT8) {
        return ((const int8_t *)elements)[i];
    }
    return type < ARENAC_OF_INT16 ? ((const uint8_t *)elements)[i] : ((const arenac_any_int32 *)elements)[i];
}

ARENAC_INLINE int64_t arenac_load_wide(const void *elements, int32_t i, arenac_element_type type)
{
    if (type == ARENAC_OF_INT64) {
        return ((const arenac_any_int64 *)elements)[i];
    }
    const int32_t value = arenac_load_integer(elements, i, type);
    return type == ARENAC_OF_UINT32 ? (int64_t)(uint32_t)value : value;
}

/* Keeps the low bits. */
ARENAC_INLINE void arenac_store_integer(void *elements, int32_t i, arenac_element_type type, int32_t value)
{
    if (type < ARENAC_OF_INT16) {
        ((uint8_t *)elements)[i] = (uint8_t)value;
    } else if (type == ARENAC_OF_INT16) {
        ((arenac_any_int16 *)elements)[i] = (int16_t)value;
    } else {
        ((arenac_any_int32 *)elements)[i] = value;
    }
}

ARENAC_INLINE void arenac_store_wide(void *elements, int32_t i, arenac_element_type type, int64_t value)
{
    if (type == ARENAC_OF_INT64) {
        ((arenac_any_int64 *)elements)[i] = value;
    } else {
        arenac_store_integer(elements, i, type, type == ARENAC_OF_BOOL ? value != 0 : (int32_t)value);
    }
}

/* NaN stays NaN. */
#define ARENAC_WITHIN(value, bounds) \
    ((value) < (bounds).low ? (bounds).low : (value) > (bounds).high ? (bounds).high : (value))

/* Between the entries of a table for every 128th value from INT16_MIN on. */
ARENAC_INLINE int32_t arenac_interpolated(const int16_t *table, int32_t value)
{
    const int16_t *below = table + 256 + (value >> 7);
    return below[0] + (((below[1] - below[0]) * (value & 127) + 64) >> 7);
}

/* For the macros that define routines: a copy of the parameters, which the compiler need not read again. */
#define ARENAC_WITH(Parameters) const Parameters with = *(const Parameters *)layer->parameters
#define ARENAC_NO_SETUP (void)0

#endif
