#include "board.h"

#include "arenac_internal.h"
#include "net.h"

#if ARENAC_ON_CHIP

#include "platform.h"

#define SAI1_ACR1 (*(volatile uint32_t *)0x40015804u)
#define SAI_CR1_SAIEN (1u << 16)
#define SAI_CR1_DMAEN (1u << 17)
#define NVIC_ISER2 (*(volatile uint32_t *)0xE000E108u)
#define DMA2_STREAM6_IRQ 69 /* as net.h says */

/* Your CubeMX code must have set up the clocks, the pins, and SAI1's block A: 16 kHz, 16 bits, one active slot. */
void board_init(void)
{
    NVIC_ISER2 = 1u << DMA2_STREAM6_IRQ % 32;
}

void DMA2_Stream6_IRQHandler(void)
{
    net_dma_interrupt();
}

void board_run_microphone(bool on)
{
    if (on) {
        SAI1_ACR1 |= SAI_CR1_DMAEN;
        SAI1_ACR1 |= SAI_CR1_SAIEN;
    } else {
        SAI1_ACR1 &= ~(SAI_CR1_SAIEN | SAI_CR1_DMAEN);
    }
}

void board_sleep(void)
{
    __asm volatile("wfi");
}

void board_show_key(char key)
{
    const char text[] = {key, '\n', '\0'};
    platform_print(text);
}

void board_report(int status, uint32_t lost_hops)
{
    platform_print(lost_hops != 0 ? "sound was lost\n" : "");
    platform_print(arenac_status_name(status));
}

#else /* on a PC, the model of the hardware hears a number being dialled, in noise */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/arenac_model.h"

enum { RATE = 16000, SAMPLES_PER_KEY = RATE / 4, SAMPLES_PER_TONE = RATE / 8 };

static const char dialled[] = "4072#";
static bool microphone_is_on;

static double tone(double hertz, uint32_t time)
{
    return 4000 * sin(6.283185307179586 * hertz * time / RATE);
}

static int16_t sample_at(uint32_t time)
{
    static const char keys[] = "123456789*0#";
    static const double rows[] = {697, 770, 852, 941}, columns[] = {1209, 1336, 1477};
    if (time / SAMPLES_PER_KEY >= strlen(dialled)) {
        puts("the last key was not heard");
        exit(1);
    }
    const long key = strchr(keys, dialled[time / SAMPLES_PER_KEY]) - keys;
    const double tones = tone(rows[key / 3], time) + tone(columns[key % 3], time);
    return (int16_t)((time % SAMPLES_PER_KEY < SAMPLES_PER_TONE ? tones : 0) + rand() % 2000 - 1000);
}

void board_init(void)
{
    arenac_model_reset(ARENAC_CACHE_RANDOM, ARENAC_DMA_RANDOM, 1);
    printf("dialled %s, heard ", dialled);
}

void board_run_microphone(bool on)
{
    microphone_is_on = on;
}

void board_sleep(void)
{
    static uint32_t time;
    const int16_t sample = sample_at(time++);
    arenac_model_feed_samples(&sample, microphone_is_on ? 1 : 0, sizeof sample);
}

void board_show_key(char key)
{
    putchar(key);
}

void board_report(int status, uint32_t lost_hops)
{
    printf("\n%s, %u hops lost\n", arenac_status_name(status), (unsigned)lost_hops);
}

#endif
