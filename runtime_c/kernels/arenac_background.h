/* Fills a padded tensor with its padding. The next layer then writes its result straight into the middle. */
#ifndef ARENAC_BACKGROUND_H
#define ARENAC_BACKGROUND_H

#include "arenac_slice.h"

typedef struct {
    size_t size;
    int byte;
} arenac_background_layer;

void arenac_background(const arenac_background_layer *layer, void *output);

#endif
