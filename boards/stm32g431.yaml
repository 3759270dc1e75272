# stm32g431xx.h. The CCM is used through its alias after SRAM2. The DMA is the G474's, with fewer channels.
format: 1
extends: stm32g474
description: STM32G431xB

memories:
  flash: {size: 128K}
  sram: {size: 32K, reserved: 8K}

dma:
  dma2: {channels: 6, request_mux: 0x40020818, interrupts: [56, 57, 58, 59, 60, 97]}
  dma1: {channels: 6, interrupts: [11, 12, 13, 14, 15, 16]}
