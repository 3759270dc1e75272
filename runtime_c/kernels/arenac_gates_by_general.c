#include "arenac_recurrent.h"

void arenac_gates_by_general(const arenac_gate_product *product, const void *input, void *sums,
                             const uint32_t *weights, void *scratch, const arenac_slice *slice)
{
    arenac_general(product->layer, input, sums, weights, product->bias, scratch, slice);
}
