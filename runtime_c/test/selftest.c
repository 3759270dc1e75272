/* Compares the model with its golden vectors, and names the first layer that differs. */
#include "harness.h"

static uint32_t comparisons;

const void *harness_input_of(int vector, int index, void *buffer)
{
    (void)buffer;
    return golden_vectors[vector].inputs[index];
}

void harness_layers_done(int vector)
{
#ifdef ARENAC_TRACE
    for (int layer = 0; layer < model.layer_count; layer++) {
        if (golden_layer_is_exact[layer] && model.checksums[layer] != golden_vectors[vector].layer_checksums[layer]) {
            platform_print(model.layers[layer].name);
            platform_print(" is the first that differs\n");
            harness_fail("a layer differs from the reference", vector);
        }
    }
#else
    (void)vector;
#endif
}

void harness_take_result(int vector, int index, const void *bytes)
{
    if (!golden_output_agrees(vector, index, bytes)) {
        harness_fail("an output differs from the reference", vector);
    }
    comparisons++;
}

int main(void)
{
    harness_run_plain(golden_vector_count);
    if (model.run_on_hardware != NULL) {
        model.run_on_hardware(golden_vector_count);
    }
    platform_print("self-test passed: ");
    harness_print_number(comparisons);
    platform_print(golden_has_tolerance ? " outputs match within floating-point tolerance" : " outputs match");
    platform_print(model.slots != NULL && (!ARENAC_ON_CHIP || model.slots->runs_on_chip)
                       ? ", directly and through the DMA slots\n"
                       : "\n");
    return 0;
}
