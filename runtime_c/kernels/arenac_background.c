#include "arenac_background.h"

#include <string.h>

void arenac_background(const arenac_background_layer *layer, void *output)
{
    (void)memset(output, layer->byte, layer->size);
}
