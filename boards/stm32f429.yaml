# stm32f429xx.h. The DMA is as on the F407.
format: 1
extends: stm32f407
description: STM32F429xI
clock: 180 MHz

memories:
  flash: {size: 2M}
  sram: {size: 192K}  # SRAM1, SRAM2, SRAM3

peripherals:
  sai1_a: {direction: input, kind: sai, data: 0x40015820, request: 0, streams: [dma2:1, dma2:3]}
  sai1_b: {direction: input, kind: sai, data: 0x40015840, request: 1, streams: [dma2:4]}
