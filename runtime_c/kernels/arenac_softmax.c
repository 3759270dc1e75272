/* Qm.n is an int32 with m integer and n fraction bits. */
#include "arenac_optimize.h"

#include "arenac_fixed_functions.h"
#include "arenac_layers.h"

#define SUM_INTEGER_BITS 12
/* From this sum on, every probability rounds to zero. */
#define LARGEST_SUM (512 << (31 - SUM_INTEGER_BITS))

typedef struct {
    const int32_t *exponentials;
    bool is_whole; /* it has every distance */
    int32_t size, largest;
} row_table;

typedef struct {
    uint32_t doubled;
    uint64_t addend; /* TFLite's two roundings in one */
    int32_t shift;
} row_share;

ARENAC_INLINE int32_t exponential(row_table table, int32_t x)
{
    const int32_t distance = table.largest - x;
    return table.is_whole || distance < table.size ? table.exponentials[distance] : 0;
}

/* All values here are positive, so a rounding shift is one shift less, plus one, and halved. */
ARENAC_INLINE int32_t term(row_table table, int32_t x)
{
    return ((exponential(table, x) >> (SUM_INTEGER_BITS - 1)) + 1) >> 1;
}

ARENAC_INLINE uint32_t probability(row_table table, row_share share, int32_t x)
{
    const uint64_t product = (uint64_t)(uint32_t)exponential(table, x) * share.doubled;
    const uint32_t steps = (uint32_t)((product + share.addend) >> 32) >> share.shift;
    return (steps - (steps >> 8)) ^ 0x80u; /* 256 becomes 255 */
}

/* The first `fours` values are taken four at a time. */
ARENAC_INLINE void softmax_row(row_table table, int32_t depth, int32_t fours, const int8_t *x, uint8_t *output)
{
    row_table at = table;
    int32_t sum = 0;
    for (int32_t i = 0; i < fours; i += 4) {
        at.largest = arenac_max(at.largest, arenac_max(arenac_max(x[i], x[i + 1]), arenac_max(x[i + 2], x[i + 3])));
    }
    for (int32_t i = fours; i < depth; i++) {
        at.largest = arenac_max(at.largest, x[i]);
    }
    for (int32_t i = 0; i < fours && sum < LARGEST_SUM; i += 4) {
        sum += term(at, x[i]) + term(at, x[i + 1]) + term(at, x[i + 2]) + term(at, x[i + 3]);
    }
    for (int32_t i = fours; i < depth && sum < LARGEST_SUM; i++) {
        sum += term(at, x[i]);
    }

    const int32_t zeros = arenac_leading_zeros((uint32_t)sum);
    row_share share;
    share.shift = arenac_min(SUM_INTEGER_BITS + 31 - 8 - zeros, 31);
    share.doubled = sum < LARGEST_SUM ? 2u * (uint32_t)arenac_reciprocal(sum, zeros) : 0u;
    share.addend = (UINT64_C(1) << 31) + (UINT64_C(1) << (31 + share.shift));
    for (int32_t i = 0; i < fours; i += 4) {
        arenac_store_four(&output[i], probability(at, share, x[i]), probability(at, share, x[i + 1]),
                          probability(at, share, x[i + 2]), probability(at, share, x[i + 3]));
    }
    for (int32_t i = fours; i < depth; i++) {
        output[i] = (uint8_t)probability(at, share, x[i]);
    }
}

void arenac_softmax(const arenac_softmax_layer *layer, const int8_t *input, int8_t *output,
                    const arenac_slice *slice)
{
    const row_table table = {layer->exponentials, false, layer->table_size, INT8_MIN};
    for (int32_t y = 0; y < slice->rows; y++) {
        softmax_row(table, layer->depth, 0, &input[y * layer->depth], (uint8_t *)&output[y * layer->depth]);
    }
}

void arenac_softmax_by_fours(const arenac_softmax_layer *layer, const int8_t *input, int8_t *output,
                             const arenac_slice *slice)
{
    const row_table table = {layer->exponentials, true, layer->table_size, INT8_MIN};
    const int32_t depth = layer->depth;
    for (int32_t y = 0; y < slice->rows; y++) {
        softmax_row(table, depth, depth & ~3, &input[y * depth], (uint8_t *)&output[y * depth]);
    }
}
