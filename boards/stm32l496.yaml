# stm32l496xx.h. SRAM2 is used through its alias after SRAM1.
# The wiring of requests is that of ST's CubeMX database.
format: 1
description: STM32L496xG
core: cortex-m4
fpu: fpv4-sp-d16
clock: 80 MHz

memories:
  flash: {kind: flash, address: 0x08000000, size: 1M, reserved: 32K}
  sram: {address: 0x20000000, size: 320K, reserved: 16K}

dma:  # CubeMX hands out the first controller's channels first, so the second's come first here
  dma2:
    driver: stm32-channel
    address: 0x40020400
    channels: 7
    interrupts: [56, 57, 58, 59, 60, 68, 69]
    reaches: [flash, sram]
    clock: {address: 0x40021048, bits: [1]}  # RCC_AHB1ENR
  dma1:
    driver: stm32-channel
    address: 0x40020000
    channels: 7
    interrupts: [11, 12, 13, 14, 15, 16, 17]
    reaches: [flash, sram]
    clock: {address: 0x40021048, bits: [0]}

peripherals:
  dcmi: {direction: input, kind: camera, data: 0x50050028, request: 0, streams: [dma2:6]}
  adc1: {direction: input, kind: adc, data: 0x50040040, request: 0, streams: [dma2:3, dma1:1]}
  sai1_a: {direction: input, kind: sai, data: 0x40015420, request: 1, streams: [dma2:1, dma2:6]}
  sai1_b: {direction: input, kind: sai, data: 0x40015440, request: 1, streams: [dma2:2, dma2:7]}
  sai2_a: {direction: input, kind: sai, data: 0x40015820, request: 1, streams: [dma2:3, dma1:6]}
  sai2_b: {direction: input, kind: sai, data: 0x40015840, request: 1, streams: [dma2:4, dma1:7]}
  spi2_rx: {direction: input, data: 0x4000380C, request: 1, streams: [dma1:4]}
  usart1_rx: {direction: input, data: 0x40013824, request: 2, streams: [dma2:7, dma1:5]}
  usart1_tx: {direction: output, data: 0x40013828, request: 2, streams: [dma2:6, dma1:4]}
  usart2_rx: {direction: input, data: 0x40004424, request: 2, streams: [dma1:6]}
  usart2_tx: {direction: output, data: 0x40004428, request: 2, streams: [dma1:7]}
  usart3_rx: {direction: input, data: 0x40004824, request: 2, streams: [dma1:3]}
  usart3_tx: {direction: output, data: 0x40004828, request: 2, streams: [dma1:2]}
