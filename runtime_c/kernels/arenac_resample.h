/* Layers that make each output pixel of a few input pixels, channel by channel: pooling and resizing. */
#ifndef ARENAC_RESAMPLE_H
#define ARENAC_RESAMPLE_H

#include "arenac_elements.h"
#include "arenac_slice.h"

/* ---- Pooling of any type but int8. Padding does not count. */

/* The part of a window that lies inside the input. */
typedef struct {
    const uint8_t *corner;
    int32_t rows, columns;
} arenac_patch;

typedef struct arenac_typed_pool_layer arenac_typed_pool_layer;
typedef void arenac_patch_routine(const arenac_patch *patch, void *output, int32_t channels,
                                  const arenac_typed_pool_layer *layer);

struct arenac_typed_pool_layer {
    arenac_view input, output;
    arenac_axis y, x;
    arenac_patch_routine *run;
    const void *parameters; /* arenac_output_range or arenac_float_bounds */
};

void arenac_typed_pool(const arenac_typed_pool_layer *layer, const void *input, void *output,
                       const arenac_slice *slice);

arenac_patch_routine arenac_average_pool_uint8, arenac_average_pool_int16, arenac_average_pool_float32;
arenac_patch_routine arenac_max_pool_uint8, arenac_max_pool_int16, arenac_max_pool_float32, arenac_l2_pool_float32;

/* Defines a routine that folds each element `x` into a `total`, and makes `result` of that and their `count`. It takes
 * four channels at a time, which share the loops. */
#define ARENAC_POOLING(name, Type, Total, Bounds, first, next, result)                                            \
    ARENAC_INLINE Total name##_next(Total total, Type x)                                                          \
    {                                                                                                             \
        return next;                                                                                              \
    }                                                                                                             \
    ARENAC_INLINE Type name##_result(Total total, int32_t count, Bounds with)                                     \
    {                                                                                                             \
        const Total pooled = result;                                                                              \
        (void)count;                                                                                              \
        return (Type)ARENAC_WITHIN(pooled, with);                                                                 \
    }                                                                                                             \
    ARENAC_INLINE void name##_some(const arenac_patch *patch, const arenac_view *view, Bounds with, Type *output, \
                                   int32_t channel, bool takes_four)                                              \
    {                                                                                                             \
        const int32_t step = view->pixel_stride, count = patch->rows * patch->columns;                            \
        Total a = first, b = a, c = a, d = a;                                                                     \
        for (int32_t y = 0; y < patch->rows; y++) {                                                               \
            const uint8_t *row = patch->corner + y * view->row_stride + channel * (int32_t)sizeof(Type);          \
            for (int32_t column = 0; column < patch->columns; column++) {                                         \
                const Type *x = (const void *)(row + column * step);                                              \
                a = name##_next(a, x[0]);                                                                         \
                if (takes_four) {                                                                                 \
                    b = name##_next(b, x[1]), c = name##_next(c, x[2]), d = name##_next(d, x[3]);                 \
                }                                                                                                 \
            }                                                                                                     \
        }                                                                                                         \
        output[channel] = name##_result(a, count, with);                                                          \
        if (takes_four) {                                                                                         \
            output[channel + 1] = name##_result(b, count, with);                                                  \
            output[channel + 2] = name##_result(c, count, with);                                                  \
            output[channel + 3] = name##_result(d, count, with);                                                  \
        }                                                                                                         \
    }                                                                                                             \
    void name(const arenac_patch *window, void *output, int32_t channels, const arenac_typed_pool_layer *layer)   \
    {                                                                                                             \
        ARENAC_WITH(Bounds);                                                                                      \
        const arenac_patch patch = *window;                                                                       \
        const arenac_view view = layer->input;                                                                    \
        int32_t channel = 0;                                                                                      \
        for (; patch.rows == 2 && patch.columns == 2 && channel + 4 <= channels; channel += 4) {                  \
            const arenac_patch two_by_two = {patch.corner, 2, 2}; /* its loops unroll */                          \
            name##_some(&two_by_two, &view, with, output, channel, true);                                         \
        }                                                                                                         \
        for (; channel + 4 <= channels; channel += 4) {                                                           \
            name##_some(&patch, &view, with, output, channel, true);                                              \
        }                                                                                                         \
        for (; channel < channels; channel++) {                                                                   \
            name##_some(&patch, &view, with, output, channel, false);                                             \
        }                                                                                                         \
    }

/* ---- Resizing. The PC has worked out where each output row and column lies in the input. */

typedef struct {
    const int16_t *positions; /* the input row or column at or before it */
    const void *weights;      /* the next one's share; NULL for the nearest pixel */
} arenac_sampling;

typedef struct arenac_resize_layer arenac_resize_layer;
/* Computes row `y` of the output, from the input row at or before it. */
typedef void arenac_resize_routine(const uint8_t *row, int32_t y, uint8_t *output, int32_t channels,
                                   const arenac_resize_layer *layer);

struct arenac_resize_layer {
    arenac_view input, output;
    int32_t group;     /* so many rows of the output make one row of a slice */
    arenac_axis reads; /* the input rows under each such group */
    int32_t element_size;
    arenac_sampling y, x;
    arenac_resize_routine *run;
};

void arenac_resize(const arenac_resize_layer *layer, const void *input, void *output, const arenac_slice *slice);

/* The weights of int8 and int16 are int16_t with 10 fraction bits, and the others float. */
arenac_resize_routine arenac_resize_nearest, arenac_resize_bilinear_int8, arenac_resize_bilinear_int16,
    arenac_resize_bilinear_uint8, arenac_resize_bilinear_float32;

/* Defines a routine that makes `result` of the four pixels around, and the shares `down` and `across`. */
#define ARENAC_BILINEAR(name, Type, Weight, result)                                                               \
    void name(const uint8_t *row, int32_t y, uint8_t *output, int32_t channels, const arenac_resize_layer *layer) \
    {                                                                                                             \
        const Weight down = ((const Weight *)layer->y.weights)[y];                                                \
        const bool has_lower = down > 0 && layer->y.positions[y] + 1 < layer->input.height;                       \
        const uint8_t *lower_row = has_lower ? row + layer->input.row_stride : row;                               \
        for (int32_t x = 0; x < layer->output.width; x++) {                                                       \
            const Weight across = ((const Weight *)layer->x.weights)[x];                                          \
            const int32_t left = layer->x.positions[x] * layer->input.pixel_stride;                               \
            const bool has_right = across > 0 && layer->x.positions[x] + 1 < layer->input.width;                  \
            const int32_t right = has_right ? layer->input.pixel_stride / (int32_t)sizeof(Type) : 0;              \
            const Type *upper = (const void *)(row + left), *lower = (const void *)(lower_row + left);            \
            Type *target = (void *)(output + x * layer->output.pixel_stride);                                     \
            for (int32_t c = 0; c < channels; c++, upper++, lower++) {                                            \
                target[c] = (Type)(result);                                                                       \
            }                                                                                                     \
        }                                                                                                         \
    }

#endif
