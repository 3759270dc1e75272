/* What the function of a custom operator is given. Tensors are dense, and each is aligned for its type. */
#ifndef ARENAC_CUSTOM_H
#define ARENAC_CUSTOM_H

#include "arenac_slice.h"

typedef enum {
    ARENAC_CUSTOM_BOOL,
    ARENAC_CUSTOM_INT8,
    ARENAC_CUSTOM_UINT8,
    ARENAC_CUSTOM_INT16,
    ARENAC_CUSTOM_UINT16,
    ARENAC_CUSTOM_INT32,
    ARENAC_CUSTOM_UINT32,
    ARENAC_CUSTOM_INT64,
    ARENAC_CUSTOM_UINT64,
    ARENAC_CUSTOM_FLOAT32
} arenac_custom_type;

typedef struct {
    arenac_custom_type type;
    int32_t count; /* of its elements */
    int32_t rank, shape[6];
    float scale; /* 0 unless it is quantised with one scale */
    int32_t zero_point;
} arenac_custom_tensor;

/* A number or a truth value is there in both forms. `text` is NULL unless the option is a string. */
typedef struct {
    const char *name;
    int32_t integer;
    float real;
    const char *text;
} arenac_custom_option;

typedef struct arenac_custom_layer arenac_custom_layer;

/* It writes every element of every output, and keeps nothing from one call to the next. */
typedef void arenac_custom_function(const arenac_custom_layer *layer, const void *const *inputs, void *const *outputs);

struct arenac_custom_layer {
    arenac_custom_function *function;
    int32_t input_count, output_count;
    const arenac_custom_tensor *inputs, *outputs;
    int32_t option_count;
    const arenac_custom_option *options;
    int32_t raw_option_bytes;
    const uint8_t *raw_options; /* as the model file stores them */
};

/* NULL if the layer has no such option. */
const arenac_custom_option *arenac_custom_option_named(const arenac_custom_layer *layer, const char *name);

void arenac_custom(const arenac_custom_layer *layer, const void *const *inputs, void *const *outputs,
                   const arenac_slice *slice);

#endif
