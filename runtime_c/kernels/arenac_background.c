#include "arenac_background.h"

#include <string.h>

void arenac_background(const arenac_background_layer *layer, void *output)
{
    memset(output, layer->byte, layer->size);
}
