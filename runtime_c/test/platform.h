/* What host.c and cortex_m.c offer to a test program. */
#ifndef ARENAC_TEST_PLATFORM_H
#define ARENAC_TEST_PLATFORM_H

#include <stdbool.h>
#include <stdint.h>

void platform_print(const char *text);
void platform_exit(int status);
/* Nanoseconds on a PC, and core clock ticks on a Cortex-M. It wraps. */
uint32_t platform_ticks(void);
/* Read inputs.bin and append to results.bin, where there are files. */
bool platform_read(uint32_t position, void *bytes, uint32_t size);
bool platform_write(const void *bytes, uint32_t size);

#endif
