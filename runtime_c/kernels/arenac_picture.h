/* Makes a model's picture of a camera's frame. Each pixel is the mean of the box of the frame that it covers. */
#ifndef ARENAC_PICTURE_H
#define ARENAC_PICTURE_H

#include "arenac_slice.h"

/* A row of a slice is a group of the picture's rows. */
typedef struct {
    int32_t row_stride, pixel_stride; /* of the frame, in bytes */
    int32_t fields[3];                /* where a pixel has its bytes, in the order that its function names */
    int32_t width, group, channels;   /* of the picture, which has 1 channel or 3 */
    int32_t item_size;
    int32_t levels_stride;            /* from one channel's levels to the next, or 0 */
    const uint16_t *columns, *rows;   /* where each box starts, and the last ends; rows within a group */
    const uint8_t *levels;            /* the picture's value for each level from 0 to 255 */
} arenac_picture_layer;

/* Y. It also takes the Y of YUV. */
void arenac_picture_of_grey(const arenac_picture_layer *layer, const void *input, void *output,
                            const arenac_slice *slice);
/* Red, green, blue. */
void arenac_picture_of_rgb(const arenac_picture_layer *layer, const void *input, void *output,
                           const arenac_slice *slice);
/* These two need no fields. The second has the high byte first. */
void arenac_picture_of_rgb565(const arenac_picture_layer *layer, const void *input, void *output,
                              const arenac_slice *slice);
void arenac_picture_of_rgb565be(const arenac_picture_layer *layer, const void *input, void *output,
                                const arenac_slice *slice);
/* Y within a pixel, then U and V within a pair of pixels. */
void arenac_picture_of_yuv(const arenac_picture_layer *layer, const void *input, void *output,
                           const arenac_slice *slice);

#endif
