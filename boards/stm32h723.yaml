# stm32h723xx.h. The option bytes can move up to 192 KiB from the AXI SRAM to the ITCM; this is the factory setting.
format: 1
extends: stm32h743
description: STM32H723xG
clock: 550 MHz
cache: {size: 32K}
renode: null

memories:
  flash: {size: 1M}
  axi: {size: 320K}
  d2: {size: 32K, clock: {bits: [29, 30]}}  # SRAM1, SRAM2
  sram4: {size: 16K}

peripherals:
  sai2_a: null
  sai2_b: null
