/* Detection's post-processing: decodes boxes against their anchors, and keeps the best that overlap little. */
#ifndef ARENAC_DETECT_H
#define ARENAC_DETECT_H

#include "arenac_elements.h"

/* An input with a row for each anchor. */
typedef struct {
    arenac_element_type type; /* float32, int8 or uint8 */
    int32_t columns;
    float scale;
    int32_t zero_point;
} arenac_anchor_table;

typedef struct {
    arenac_anchor_table encodings, scores, anchors;
    int32_t anchor_count;
    int32_t classes; /* the last columns of the scores */
    float scales[4]; /* of an encoding's y, x, height and width */
    float least_score, most_overlap;
    bool by_class;     /* each class suppresses only its own boxes */
    int32_t most_kept; /* by one suppression */
    int32_t most_boxes, classes_per_box, places;
} arenac_detect_layer;

/* The output is a box for each place, then a class for each, a score for each, and the number of boxes.
 * The scratch holds 8 bytes for each anchor, and 16 for each of `most_kept`. */
void arenac_detect(const arenac_detect_layer *layer, const void *encodings, const void *scores, const void *anchors,
                   void *output, void *scratch);

#endif
