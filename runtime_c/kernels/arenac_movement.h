/* The layers that move values of any type without changing them. Tensors are dense, and all sizes are in bytes. */
#ifndef ARENAC_MOVEMENT_H
#define ARENAC_MOVEMENT_H

#include "arenac_slice.h"

#define ARENAC_MAX_RANK 6

/* ---- The strided copy that the others are built on. */

typedef struct {
    int32_t count, input_step, output_step;
} arenac_stride;

/* One run of bytes for each index of the axes. The first axis counts rows. */
typedef struct {
    int32_t run, rank;
    const arenac_stride *axes;
} arenac_block;

void arenac_copy_block(const arenac_block *block, const void *input, void *output, int32_t rows);

/* ---- Slices, transposes and repeats. */

typedef struct {
    arenac_block block;
    int32_t offset; /* from the input's pointer to the first run */
    int32_t skip;   /* more of that for each row before the slice, where the pointer stays at the tensor's start */
} arenac_rearrange_layer;

void arenac_rearrange(const arenac_rearrange_layer *layer, const void *input, void *output, const arenac_slice *slice);

/* ---- Concatenation and padding. */

typedef struct {
    arenac_block block;
    int32_t top, offset; /* the output's row where the input starts, and its place within each row */
} arenac_piece;

typedef struct {
    int32_t count;
    const arenac_piece *pieces;
    int32_t pattern_size; /* 0 if the pieces cover the output */
    uint8_t pattern[8];
} arenac_assemble_layer;

void arenac_assemble(const arenac_assemble_layer *layer, const void *const *inputs, void *output,
                     const arenac_slice *slice);

/* ---- Padding with a mirror image. */

typedef struct {
    int32_t before, extent, after, input_step;
} arenac_mirror_axis;

typedef struct {
    int32_t run, rank;
    const arenac_mirror_axis *axes;
    int32_t skip; /* 1 if the image leaves out the edge itself */
} arenac_mirror_layer;

void arenac_mirror(const arenac_mirror_layer *layer, const void *input, void *output, const arenac_slice *slice);

/* ---- Positions that come from a tensor. One outside its limit counts as the nearest inside. */

typedef struct {
    int32_t groups, count; /* a row takes `count` entries from each of its groups */
    int32_t entry_bytes, group_bytes;
    int32_t table_step, position_step; /* from row to row */
    int32_t position_size, depth;      /* a position is `depth` signed numbers */
    int32_t limits[ARENAC_MAX_RANK];
} arenac_gather_layer;

/* Returns ARENAC_ERROR_POSITION for a position outside the table. */
int arenac_gather(const arenac_gather_layer *layer, const void *table, const void *positions, void *output,
                  const arenac_slice *slice);

typedef struct {
    arenac_block block;
    int32_t bytes;
    int32_t position_size, depth;
    int32_t limits[ARENAC_MAX_RANK], steps[ARENAC_MAX_RANK];
} arenac_update_layer;

void arenac_update(const arenac_update_layer *layer, const void *input, const void *update, const void *position,
                   void *output, const arenac_slice *slice);

#endif
