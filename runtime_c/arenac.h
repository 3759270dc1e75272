/* Status codes and types that all generated models share. */
#ifndef ARENAC_H
#define ARENAC_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Every function that returns an int returns one of these. */
enum arenac_status {
    ARENAC_NEXT_BAND = 2, /* with --input-rows: supply the next band, and run again */
    ARENAC_MORE = 1, /* from net_step(): the run has not finished */
    ARENAC_OK = 0,
    ARENAC_ERROR_INDEX = -1,       /* the model has no input or output of that number */
    ARENAC_ERROR_LIBRARY = -2,     /* CMSIS-NN refused a call */
    ARENAC_ERROR_ORDER = -3,       /* init or acquire must come first, or the slot is already on its way */
    ARENAC_ERROR_NO_INPUT = -4,    /* an input has no submitted slot */
    ARENAC_ERROR_NO_SLOT = -5,     /* the application holds both slots of an output */
    ARENAC_ERROR_BUFFER = -6,      /* a buffer is missing, too small, misaligned, or holds something else */
    ARENAC_ERROR_UNREACHABLE = -7, /* the DMA controller cannot reach that memory */
    ARENAC_ERROR_BUS = -8,         /* the DMA controller reported a transfer error */
    ARENAC_ERROR_TIMEOUT = -9,     /* a transfer did not end */
    ARENAC_ERROR_OVERRUN = -10,    /* capture stopped, since an interrupt was served too late */
    ARENAC_ERROR_NO_IMAGE = -11,   /* external flash holds no image of the weights, or a damaged one */
    ARENAC_ERROR_STALE_IMAGE = -12, /* it holds the image of another generation or model */
    ARENAC_ERROR_GUARD = -13,      /* a layer wrote outside its buffer */
    ARENAC_ERROR_SELF_TEST = -14,  /* an output differs from the golden one */
    ARENAC_ERROR_MPU = -15,        /* an MPU region or attribute of the application's is in the way */
    ARENAC_ERROR_BUSY = -16,       /* the application has set up the DMA channel, or another run has the shared arena */
    ARENAC_ERROR_POSITION = -17    /* an index is out of range, as for a token beyond the vocabulary */
};

/* Who wrote an input slot, or is about to read an output slot. */
typedef enum {
    ARENAC_CPU, /* the core that runs the model */
    ARENAC_DMA  /* any other bus master */
} arenac_master;

/* Callbacks that let an RTOS block while DMA runs. Either may be NULL. */
typedef struct {
    /* Called again and again while a transfer is awaited. Return 0 to give up with ARENAC_ERROR_TIMEOUT. */
    int (*wait)(void);
    /* Called in the DMA interrupt when a transfer has ended or a frame has arrived. */
    void (*notify)(void);
} arenac_dma_hooks;

typedef struct {
    const void *address;
    uint32_t bytes;
} arenac_span;

/* A layer's buffers, for --log. An absent one is NULL. Of tiled or streamed data, it gives the first part. */
typedef struct {
    int layer; /* its number in the model file */
    const char *kind;
    arenac_span inputs[2], output, weights, scratch;
} arenac_layer_record;

/* Rounds halves away from zero, as TFLite does, and saturates. */
static inline int32_t arenac_quantized(float steps, int32_t zero_point, int32_t low, int32_t high)
{
    if (!(steps > (float)(low - zero_point))) {
        return low;
    }
    if (steps >= (float)(high - zero_point)) {
        return high;
    }
    const int32_t whole = (int32_t)steps;
    const float rest = steps - (float)whole;
    return zero_point + whole + (rest >= 0.5f) - (rest <= -0.5f);
}

/* For --profile: the DWT's cycle counter, which it turns on. It is weak, so that a core without one, such as the
 * Cortex-M0+, can be given any other count that wraps at 32 bits. On a PC it counts nanoseconds. */
uint32_t arenac_cycles(void);

/* The enumerator's name, for a log. */
const char *arenac_status_name(int status);

#ifdef __cplusplus
}
#endif

#endif
