# stm32g071xx.h. With the parity check on, 4 KiB of the RAM are gone.
# Requests: stm32g0xx_ll_dmamux.h.
format: 1
description: STM32G071xB
core: cortex-m0plus
clock: 64 MHz

memories:
  flash: {kind: flash, address: 0x08000000, size: 128K, reserved: 32K}
  sram: {address: 0x20000000, size: 36K, reserved: 8K}

dma:
  dma1:
    driver: stm32-channel
    address: 0x40020000
    channels: 7
    request_mux: 0x40020800
    interrupts: [9, 10, 10, 11, 11, 11, 11]
    reaches: [flash, sram]
    clock: {address: 0x40021038, bits: [0]}  # RCC_AHBENR; the DMAMUX has no bit of its own

peripherals:
  adc1: {direction: input, kind: adc, data: 0x40012440, request: 5}
  spi2_rx: {direction: input, data: 0x4000380C, request: 18}
  i2s1_rx: {direction: input, kind: i2s, data: 0x4001300C, request: 16, item: 2}
  usart1_rx: {direction: input, data: 0x40013824, request: 50}
  usart1_tx: {direction: output, data: 0x40013828, request: 51}
  usart2_rx: {direction: input, data: 0x40004424, request: 52}
  usart2_tx: {direction: output, data: 0x40004428, request: 53}
  usart3_rx: {direction: input, data: 0x40004824, request: 54}
  usart3_tx: {direction: output, data: 0x40004828, request: 55}
