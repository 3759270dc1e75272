# stm32h7a3xx.h. The controllers are the H743's, with their clock bits in other registers. bdma is its BDMA2.
format: 1
extends: stm32h743
description: STM32H7A3xI
clock: 280 MHz
renode: null

memories:  # the buses run at the core's clock
  flash: {speed: 8, latency: 8}
  dtcm: {linker_region: DTCMRAM1}  # CubeMX gives it 64K, and the rest to DTCMRAM2: join them to use more
  axi: {size: 1M, speed: 8, latency: 1, linker_region: RAM}
  d2: {size: 128K, speed: 4, linker_region: RAM_CD, clock: {address: 0x5802453C, bits: [29, 30]}}
  sram4: {size: 32K, speed: 4, linker_region: RAM_SRD, clock: {address: 0x58024540, bits: [29]}}

dma:
  dma1: {clock: {address: 0x58024538}}
  dma2: {clock: {address: 0x58024538}}
  mdma: {clock: {address: 0x58024534}}
  bdma: {clock: {address: 0x58024540}}
