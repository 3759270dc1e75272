#include "arenac.h"

#include "arenac_internal.h"

void ARENAC_RUNTIME_SYMBOL(void)
{
}

#ifdef ARENAC_COPIES_ALIGNED
/* A memcpy() without unaligned accesses. Its stores are volatile, so no compiler turns it back into memcpy(). */
void *arenac_copy_aligned(void *to, const void *from, size_t size)
{
    typedef uint32_t word ARENAC_MAY_ALIAS;
    const size_t words = ((uintptr_t)to | (uintptr_t)from) % sizeof(word) == 0 ? size / sizeof(word) : 0;
    for (size_t i = 0; i < words; i++) {
        ((volatile word *)to)[i] = ((const word *)from)[i];
    }
    for (size_t i = words * sizeof(word); i < size; i++) {
        ((volatile uint8_t *)to)[i] = ((const uint8_t *)from)[i];
    }
    return to;
}
#endif

const char *arenac_status_name(int status)
{
    switch (status) {
    case ARENAC_NEXT_BAND: return "ARENAC_NEXT_BAND";
    case ARENAC_MORE: return "ARENAC_MORE";
    case ARENAC_OK: return "ARENAC_OK";
    case ARENAC_ERROR_INDEX: return "ARENAC_ERROR_INDEX";
    case ARENAC_ERROR_LIBRARY: return "ARENAC_ERROR_LIBRARY";
    case ARENAC_ERROR_ORDER: return "ARENAC_ERROR_ORDER";
    case ARENAC_ERROR_NO_INPUT: return "ARENAC_ERROR_NO_INPUT";
    case ARENAC_ERROR_NO_SLOT: return "ARENAC_ERROR_NO_SLOT";
    case ARENAC_ERROR_BUFFER: return "ARENAC_ERROR_BUFFER";
    case ARENAC_ERROR_UNREACHABLE: return "ARENAC_ERROR_UNREACHABLE";
    case ARENAC_ERROR_BUS: return "ARENAC_ERROR_BUS";
    case ARENAC_ERROR_TIMEOUT: return "ARENAC_ERROR_TIMEOUT";
    case ARENAC_ERROR_OVERRUN: return "ARENAC_ERROR_OVERRUN";
    case ARENAC_ERROR_NO_IMAGE: return "ARENAC_ERROR_NO_IMAGE";
    case ARENAC_ERROR_STALE_IMAGE: return "ARENAC_ERROR_STALE_IMAGE";
    case ARENAC_ERROR_GUARD: return "ARENAC_ERROR_GUARD";
    case ARENAC_ERROR_SELF_TEST: return "ARENAC_ERROR_SELF_TEST";
    case ARENAC_ERROR_MPU: return "ARENAC_ERROR_MPU";
    case ARENAC_ERROR_BUSY: return "ARENAC_ERROR_BUSY";
    case ARENAC_ERROR_POSITION: return "ARENAC_ERROR_POSITION";
    default: return "unknown status";
    }
}
