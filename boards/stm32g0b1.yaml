# stm32g0b1xx.h. With the parity check on, 16 KiB of the RAM are gone. DMA1 is as on the G071.
format: 1
extends: stm32g071
description: STM32G0B1xE

memories:
  flash: {size: 512K}
  sram: {size: 144K, reserved: 16K}

dma:
  dma2:
    driver: stm32-channel
    address: 0x40020400
    channels: 5
    request_mux: 0x4002081C
    interrupts: [11]
    reaches: [flash, sram]
    clock: {address: 0x40021038, bits: [1]}

peripherals:
  i2s2_rx: {direction: input, kind: i2s, data: 0x4000380C, request: 18, item: 2}
