#include "arenac_recurrent.h"

void arenac_gates_by_conv(const arenac_gate_product *product, const void *input, void *sums, const uint32_t *weights,
                          void *scratch, const arenac_slice *slice)
{
    arenac_conv(product->layer, input, sums, weights, scratch, slice);
}
