# stm32u575xx.h, with TrustZone off.
# Requests: stm32u5xx_hal_dma.h. The LPDMA reaches only SRAM4, and is left out.
format: 1
description: STM32U575xI
core: cortex-m33
fpu: fpv5-sp-d16
clock: 160 MHz
mpu: {regions: 8}
cache: {driver: stm32-dcache, size: 4K}

memories:
  flash: {kind: flash, address: 0x08000000, size: 2M, reserved: 32K, linker_region: FLASH}
  sram: {address: 0x20000000, size: 768K, reserved: 16K, linker_region: RAM}  # SRAM1, SRAM2, SRAM3

dma:
  gpdma1:
    driver: stm32-gpdma
    address: 0x40020000
    channels: 16
    interrupts: [29, 30, 31, 32, 33, 34, 35, 36, 80, 81, 82, 83, 84, 85, 86, 87]
    reaches: [flash, sram]
    clock: {address: 0x46020C88, bits: [0]}  # RCC_AHB1ENR

peripherals:
  dcmi: {direction: input, kind: camera, data: 0x4202C028, request: 86}
  adc1: {direction: input, kind: adc, data: 0x42028040, request: 0}
  sai1_a: {direction: input, kind: sai, data: 0x40015420, request: 36}
  sai1_b: {direction: input, kind: sai, data: 0x40015440, request: 37}
  sai2_a: {direction: input, kind: sai, data: 0x40015820, request: 38}
  sai2_b: {direction: input, kind: sai, data: 0x40015840, request: 39}
  spi2_rx: {direction: input, data: 0x40003830, request: 8}
  usart1_rx: {direction: input, data: 0x40013824, request: 24}
  usart1_tx: {direction: output, data: 0x40013828, request: 25}
  usart2_rx: {direction: input, data: 0x40004424, request: 26}
  usart2_tx: {direction: output, data: 0x40004428, request: 27}
  usart3_rx: {direction: input, data: 0x40004824, request: 28}
  usart3_tx: {direction: output, data: 0x40004828, request: 29}

defaults:
  mpu_region: 5
