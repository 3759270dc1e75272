#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_audio.h"

ARENAC_OVERLAP_ADD(arenac_overlap_add_float32, arenac_any_float, a + b)
