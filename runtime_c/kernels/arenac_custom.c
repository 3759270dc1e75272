#include "arenac_custom.h"

#include <string.h>

const arenac_custom_option *arenac_custom_option_named(const arenac_custom_layer *layer, const char *name)
{
    for (int32_t i = 0; i < layer->option_count; i++) {
        if (strcmp(layer->options[i].name, name) == 0) {
            return &layer->options[i];
        }
    }
    return NULL;
}

void arenac_custom(const arenac_custom_layer *layer, const void *const *inputs, void *const *outputs,
                   const arenac_slice *slice)
{
    (void)slice; /* the output is one row */
    layer->function(layer, inputs, outputs);
}
