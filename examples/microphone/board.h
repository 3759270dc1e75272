/* The rest of the firmware, or on a PC a stand-in for it. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stdint.h>

void board_init(void);
void board_run_microphone(bool on);
/* Returns after the next interrupt. */
void board_sleep(void);
void board_show_key(char key);
void board_report(int status, uint32_t lost_hops);

#endif
