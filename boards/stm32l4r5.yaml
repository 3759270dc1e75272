# stm32l4r5xx.h. SRAM2 is used through its alias between SRAM1 and SRAM3.
# Requests: stm32l4xx_hal_dma.h.
format: 1
description: STM32L4R5xI
core: cortex-m4
fpu: fpv4-sp-d16
clock: 120 MHz

memories:
  flash: {kind: flash, address: 0x08000000, size: 2M, reserved: 32K}
  sram: {address: 0x20000000, size: 640K, reserved: 16K}

dma:  # CubeMX hands out the first controller's channels first, so the second's come first here
  dma2:
    driver: stm32-channel
    address: 0x40020400
    channels: 7
    request_mux: 0x4002081C
    interrupts: [56, 57, 58, 59, 60, 68, 69]
    reaches: [flash, sram]
    clock: {address: 0x40021048, bits: [1, 2]}  # RCC_AHB1ENR, with the DMAMUX
  dma1:
    driver: stm32-channel
    address: 0x40020000
    channels: 7
    request_mux: 0x40020800
    interrupts: [11, 12, 13, 14, 15, 16, 17]
    reaches: [flash, sram]
    clock: {address: 0x40021048, bits: [0, 2]}

peripherals:
  dcmi: {direction: input, kind: camera, data: 0x50050028, request: 90}
  adc1: {direction: input, kind: adc, data: 0x50040040, request: 5}
  sai1_a: {direction: input, kind: sai, data: 0x40015420, request: 36}
  sai1_b: {direction: input, kind: sai, data: 0x40015440, request: 37}
  sai2_a: {direction: input, kind: sai, data: 0x40015820, request: 38}
  sai2_b: {direction: input, kind: sai, data: 0x40015840, request: 39}
  spi2_rx: {direction: input, data: 0x4000380C, request: 12}
  usart1_rx: {direction: input, data: 0x40013824, request: 24}
  usart1_tx: {direction: output, data: 0x40013828, request: 25}
  usart2_rx: {direction: input, data: 0x40004424, request: 26}
  usart2_tx: {direction: output, data: 0x40004428, request: 27}
  usart3_rx: {direction: input, data: 0x40004824, request: 28}
  usart3_tx: {direction: output, data: 0x40004828, request: 29}
