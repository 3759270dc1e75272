#include "board.h"

#include "arenac_internal.h"
#include "net.h"

#if ARENAC_ON_CHIP

#include "platform.h"

#define DCMI_CR (*(volatile uint32_t *)0x48020000u)
#define DCMI_CR_CAPTURE (1u << 0)
#define NVIC_ISER2 (*(volatile uint32_t *)0xE000E108u)
#define DMA2_STREAM6_IRQ 69 /* as net.h says */
#define USART3_CR3 (*(volatile uint32_t *)0x40004808u)
#define USART_CR3_DMAT (1u << 7)

/* Your CubeMX code must have set up the clocks, the pins, the sensor, the DCMI and the UART. */
void board_init(void)
{
    USART3_CR3 |= USART_CR3_DMAT;
    NVIC_ISER2 = 1u << DMA2_STREAM6_IRQ % 32;
}

void DMA2_Stream6_IRQHandler(void)
{
    net_dma_interrupt();
}

void board_run_camera(bool on)
{
    DCMI_CR = on ? DCMI_CR | DCMI_CR_CAPTURE : DCMI_CR & ~DCMI_CR_CAPTURE;
}

void board_sleep(void)
{
    __asm volatile("wfi");
}

void board_report(int status, uint32_t lost_frames)
{
    platform_print(lost_frames != 0 ? "frames were lost\n" : "");
    platform_print(arenac_status_name(status));
}

#else /* on a PC, the model of the hardware films yellow digits on dark blue, and prints what the UART sends */

#include <stdio.h>

#include "host/arenac_model.h"

enum { WIDTH = 320, HEIGHT = 240, CELL = HEIGHT / 8, MARGIN = (WIDTH - HEIGHT) / 2, YELLOW = 0xFFEC, BLUE = 0x0006 };

static bool camera_is_on;

static void print_scores(bool is_layer, uint32_t tag, const void *bytes, uint32_t size)
{
    const NET_OUTPUT_0_TYPE *scores = bytes;
    uint32_t best = 0;
    (void)is_layer;
    (void)tag;
    for (uint32_t i = 1; i < size / sizeof *scores; i++) {
        best = scores[i] > scores[best] ? i : best;
    }
    printf("UART: label %u\n", (unsigned)best);
}

void board_init(void)
{
    arenac_model_reset(ARENAC_CACHE_RANDOM, ARENAC_DMA_RANDOM, 1);
    arenac_model_connect(NULL, print_scores);
    puts("filming 7, 0, 4 and 3");
}

void board_run_camera(bool on)
{
    camera_is_on = on;
}

void board_sleep(void)
{
    static const uint8_t digits[4][8] = { /* a bit for each cell */
        {0x3E, 0x06, 0x04, 0x3E, 0x0C, 0x18, 0x10, 0x30},
        {0x18, 0x3C, 0x24, 0x26, 0x26, 0x24, 0x3C, 0x18},
        {0x08, 0x18, 0x30, 0x64, 0x7E, 0x0C, 0x08, 0x08},
        {0x3C, 0x24, 0x0C, 0x18, 0x0C, 0x06, 0x26, 0x3C},
    };
    static uint32_t lines_sent;
    const uint32_t cells = digits[lines_sent / HEIGHT % 4][lines_sent % HEIGHT / CELL];
    uint16_t line[WIDTH];
    for (uint32_t x = 0; x < WIDTH; x++) {
        const bool is_ink = x >= MARGIN && (cells & 0x80u >> (x - MARGIN) / CELL) != 0;
        line[x] = is_ink ? YELLOW : BLUE;
    }
    lines_sent++;
    arenac_model_feed(line, camera_is_on ? sizeof line : 0);
}

void board_report(int status, uint32_t lost_frames)
{
    printf("%s, %u frames lost\n", arenac_status_name(status), (unsigned)lost_frames);
}

#endif
