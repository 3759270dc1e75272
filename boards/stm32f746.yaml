# Addresses and clock bits: stm32f746xx.h. That DMA reaches the DTCM is known from users' code, not from the manual.
format: 1
description: STM32F746xG
core: cortex-m7
fpu: fpv5-sp-d16
clock: 216 MHz
cache: {size: 4K, line: 32}
mpu: {regions: 8}
errata: [1259864]

memories:
  flash: {kind: flash, address: 0x08000000, size: 1M, speed: 4, latency: 4, cacheable: true, reserved: 32K, linker_region: FLASH}
  itcm: {kind: code, address: 0x00000000, size: 16K, speed: 8, linker_region: ITCMRAM}
  dtcm: {address: 0x20000000, size: 64K, speed: 8, linker_region: DTCMRAM}
  sram: {address: 0x20010000, size: 256K, speed: 4, cacheable: true, reserved: 16K, linker_region: RAM}  # SRAM1, SRAM2
application_memory: sram

dma:
  dma1:
    driver: stm32-stream
    address: 0x40026000
    interrupts: [11, 12, 13, 14, 15, 16, 17, 47]
    memory_to_memory: false
    reaches: [flash, dtcm, sram]
    clock: {address: 0x40023830, bits: [21]}  # RCC_AHB1ENR
  dma2:
    driver: stm32-stream
    address: 0x40026400
    interrupts: [56, 57, 58, 59, 60, 68, 69, 70]
    reaches: [flash, dtcm, sram]
    clock: {address: 0x40023830, bits: [22]}

peripherals:
  dcmi: {direction: input, kind: camera, data: 0x50050028, request: 1, streams: [dma2:1, dma2:7]}
  adc1: {direction: input, kind: adc, data: 0x4001204C, request: 0, streams: [dma2:0, dma2:4]}
  sai1_a: {direction: input, kind: sai, data: 0x40015820, request: 0, streams: [dma2:1, dma2:3]}
  sai1_b: {direction: input, kind: sai, data: 0x40015840, request: 1, streams: [dma2:4]}
  sai2_a: {direction: input, kind: sai, data: 0x40015C20, request: 3, streams: [dma2:4]}
  sai2_b: {direction: input, kind: sai, data: 0x40015C40, request: 0, streams: [dma2:7]}
  spi2_rx: {direction: input, data: 0x4000380C, request: 0, streams: [dma1:3]}
  i2s2_rx: {direction: input, kind: i2s, data: 0x4000380C, item: 2, request: 0, streams: [dma1:3]}
  i2s3_rx: {direction: input, kind: i2s, data: 0x40003C0C, item: 2, request: 0, streams: [dma1:0, dma1:2]}
  usart1_rx: {direction: input, data: 0x40011024, request: 4, streams: [dma2:2, dma2:5]}
  usart1_tx: {direction: output, data: 0x40011028, request: 4, streams: [dma2:7]}
  usart3_rx: {direction: input, data: 0x40004824, request: 4, streams: [dma1:1]}
  usart3_tx: {direction: output, data: 0x40004828, request: 4, streams: [dma1:3]}

defaults:
  input_dma: dma2:4
  output_dma: dma2:5
  mpu_region: 5
