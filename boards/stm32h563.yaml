# stm32h563xx.h, with TrustZone off.
# Requests: stm32h5xx_hal_dma.h.
format: 1
description: STM32H563xI
core: cortex-m33
fpu: fpv5-sp-d16
clock: 250 MHz
mpu: {regions: 8}
cache: {driver: stm32-dcache, size: 4K}

memories:
  flash: {kind: flash, address: 0x08000000, size: 2M, reserved: 32K, linker_region: FLASH}
  sram: {address: 0x20000000, size: 640K, reserved: 16K, linker_region: RAM}  # SRAM1, SRAM2, SRAM3

dma:  # CubeMX hands out the first controller's channels first, so the second's come first here
  gpdma2:
    driver: stm32-gpdma
    address: 0x40021000
    channels: 8
    interrupts: [90, 91, 92, 93, 94, 95, 96, 97]
    reaches: [flash, sram]
    clock: {address: 0x44020C88, bits: [1]}  # RCC_AHB1ENR
  gpdma1:
    driver: stm32-gpdma
    address: 0x40020000
    channels: 8
    interrupts: [27, 28, 29, 30, 31, 32, 33, 34]
    reaches: [flash, sram]
    clock: {address: 0x44020C88, bits: [0]}

peripherals:
  dcmi: {direction: input, kind: camera, data: 0x4202C028, request: 108}
  adc1: {direction: input, kind: adc, data: 0x42028040, request: 0}
  sai1_a: {direction: input, kind: sai, data: 0x40015420, request: 53}
  sai1_b: {direction: input, kind: sai, data: 0x40015440, request: 54}
  sai2_a: {direction: input, kind: sai, data: 0x40015820, request: 55}
  sai2_b: {direction: input, kind: sai, data: 0x40015840, request: 56}
  spi2_rx: {direction: input, data: 0x40003830, request: 8}
  i2s1_rx: {direction: input, kind: i2s, data: 0x40013030, request: 6}
  i2s2_rx: {direction: input, kind: i2s, data: 0x40003830, request: 8}
  i2s3_rx: {direction: input, kind: i2s, data: 0x40003C30, request: 10}
  usart1_rx: {direction: input, data: 0x40013824, request: 21}
  usart1_tx: {direction: output, data: 0x40013828, request: 22}
  usart2_rx: {direction: input, data: 0x40004424, request: 23}
  usart2_tx: {direction: output, data: 0x40004428, request: 24}
  usart3_rx: {direction: input, data: 0x40004824, request: 25}
  usart3_tx: {direction: output, data: 0x40004828, request: 26}

defaults:
  mpu_region: 5
