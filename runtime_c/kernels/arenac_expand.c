#include "arenac_optimize.h"

#include <string.h>

#include "arenac_expand.h"

typedef uint32_t word ARENAC_MAY_ALIAS;

void arenac_expanding(const arenac_expanding_layer *layer, const int8_t *input, int8_t *output,
                      const uint32_t *weights, void *scratch, const arenac_slice *slice)
{
    arenac_slice part = *slice;
    for (int32_t done = 0; done < slice->channels; done += part.channels) {
        part.channels = arenac_min(layer->channels, slice->channels - done);
        word *block = scratch;
        for (int32_t channel = 0; channel < part.channels; channel += layer->block_channels) {
            weights = layer->expand(block, weights, layer);
            (void)memcpy(block + layer->factor_words, weights, sizeof(word) * (size_t)layer->record_words);
            block += layer->factor_words + layer->record_words;
            weights += layer->record_words;
        }
        arenac_conv(&layer->conv, input, output + done * layer->item_size, scratch,
                    (int8_t *)scratch + layer->room_bytes, &part);
    }
}

/* An odd word too many lands where the records go next. */
#define EXPANDING(name, bytes_of)                                                                    \
    const uint32_t *name(void *factors, const uint32_t *narrow, const arenac_expanding_layer *layer) \
    {                                                                                                \
        const uint8_t *values = (const uint8_t *)layer->values;                                      \
        for (word *next = factors, *end = next + layer->factor_words; next < end; next += 2) {       \
            const uint32_t nibbles = *narrow++;                                                      \
            next[0] = bytes_of(values, nibbles & 0x0F0F0F0Fu);                                       \
            next[1] = bytes_of(values, nibbles >> 4 & 0x0F0F0F0Fu);                                  \
        }                                                                                            \
        return narrow;                                                                               \
    }

ARENAC_INLINE uint32_t looked_up(const uint8_t *values, uint32_t four)
{
    return values[four & 15] | (uint32_t)values[four >> 8 & 15] << 8 | (uint32_t)values[four >> 16 & 15] << 16 |
           (uint32_t)values[four >> 24] << 24;
}

EXPANDING(arenac_expand_indices, looked_up)

#if ARENAC_HAS_HELIUM
const uint32_t *arenac_expand_int4_by_vectors(void *factors, const uint32_t *narrow,
                                              const arenac_expanding_layer *layer)
{
    int32_t left = layer->factor_words;
    __asm volatile("vmov.i8 q2, #15\n"
                   "1: vldrw.32 q1, [%[narrow]], #16\n vand q0, q1, q2\n vshr.u8 q1, q1, #4\n"
                   "vsub.i8 q0, q0, %[eight]\n vsub.i8 q1, q1, %[eight]\n"
                   "vst20.32 {q0, q1}, [%[factors]]\n vst21.32 {q0, q1}, [%[factors]]!\n"
                   "subs %[left], #8\n bgt 1b"
                   : [narrow] "+r"(narrow), [factors] "+r"(factors), [left] "+r"(left)
                   : [eight] "r"(8)
                   : "d0", "d1", "d2", "d3", "d4", "d5", "cc", "memory");
    return narrow;
}
#endif

ARENAC_INLINE uint32_t less_eight(const uint8_t *values, uint32_t four)
{
    (void)values;
    return (four + 0x78787878u) ^ 0x80808080u;
}

EXPANDING(arenac_expand_int4, less_eight)
