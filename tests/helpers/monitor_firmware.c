/* Firmware around the monitor: on UART 0 of QEMU's MPS2 boards, or on a PC's standard input and output. */
#include <string.h>

#include "net_monitor.h"

#ifdef __ARM_ARCH_PROFILE

#define UART ((volatile uint32_t *)0x40004000u)
enum { DATA, STATE, CONTROL, DIVIDER = 4 };
enum { TX = 1, RX = 2 };

static void open_line(void)
{
    UART[DIVIDER] = 217;
    UART[CONTROL] = TX | RX;
    (void)UART[DATA]; /* QEMU looks for input only after a read */
}

static void send(const uint8_t *bytes, size_t count)
{
    while (count--) {
        while (UART[STATE] & TX) {
        }
        UART[DATA] = *bytes++;
    }
}

static int receive(void)
{
    return UART[STATE] & RX ? (int)(UART[DATA] & 0xFF) : -1;
}

#else

#include <stdio.h>
#include <stdlib.h>

static void open_line(void)
{
}

static void send(const uint8_t *bytes, size_t count)
{
    fwrite(bytes, 1, count, stdout);
    fflush(stdout);
}

static int receive(void)
{
    const int byte = getchar();
    if (byte == EOF) {
        exit(0);
    }
    return byte;
}

#endif

int main(void)
{
    static const char greeting[] = "booting ~ {v1}\r\n";
    open_line();
    send((const uint8_t *)greeting, strlen(greeting));
    for (;;) {
        net_monitor_poll(send, receive);
    }
}
