# stm32f446xx.h. The DMA is as on the F407.
format: 1
extends: stm32f407
description: STM32F446xE
clock: 180 MHz

memories:
  flash: {size: 512K}
  ccm: null

peripherals:
  sai1_a: {direction: input, kind: sai, data: 0x40015820, request: 0, streams: [dma2:1, dma2:3]}
  sai1_b: {direction: input, kind: sai, data: 0x40015840, request: 1, streams: [dma2:4]}
