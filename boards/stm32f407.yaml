# Addresses and clock bits: stm32f407xx.h. No DMA controller reaches the CCM: RM0090, section 2.1.
format: 1
description: STM32F407xG
core: cortex-m4
fpu: fpv4-sp-d16
clock: 168 MHz
mpu: {regions: 8}

memories:
  flash: {kind: flash, address: 0x08000000, size: 1M, speed: 4, reserved: 32K, linker_region: FLASH}
  ccm: {address: 0x10000000, size: 64K, speed: 4, linker_region: CCMRAM, clock: {address: 0x40023830, bits: [20]}}
  sram: {address: 0x20000000, size: 128K, speed: 4, reserved: 16K, linker_region: RAM}  # SRAM1, SRAM2
application_memory: sram

dma:
  dma1:
    driver: stm32-stream
    address: 0x40026000
    interrupts: [11, 12, 13, 14, 15, 16, 17, 47]
    memory_to_memory: false
    reaches: [flash, sram]
    clock: {address: 0x40023830, bits: [21]}  # RCC_AHB1ENR
  dma2:
    driver: stm32-stream
    address: 0x40026400
    interrupts: [56, 57, 58, 59, 60, 68, 69, 70]
    reaches: [flash, sram]
    clock: {address: 0x40023830, bits: [22]}

peripherals:
  # An erratum: DMA2 corrupts data when it serves an AHB and an APB peripheral at once.
  dcmi: {direction: input, kind: camera, data: 0x50050028, request: 1, streams: [dma2:1, dma2:7], conflicts: [usart1_tx]}
  adc1: {direction: input, kind: adc, data: 0x4001204C, request: 0, streams: [dma2:0, dma2:4]}
  spi2_rx: {direction: input, data: 0x4000380C, request: 0, streams: [dma1:3]}
  i2s2_rx: {direction: input, kind: i2s, data: 0x4000380C, item: 2, request: 0, streams: [dma1:3]}
  i2s3_rx: {direction: input, kind: i2s, data: 0x40003C0C, item: 2, request: 0, streams: [dma1:0, dma1:2]}
  usart1_rx: {direction: input, data: 0x40011004, request: 4, streams: [dma2:2, dma2:5]}
  usart1_tx: {direction: output, data: 0x40011004, request: 4, streams: [dma2:7]}
  usart3_rx: {direction: input, data: 0x40004804, request: 4, streams: [dma1:1]}
  usart3_tx: {direction: output, data: 0x40004804, request: 4, streams: [dma1:3]}

defaults:
  input_dma: dma2:4
  output_dma: dma2:5
  mpu_region: 5
