# Addresses and clock bits: stm32h743xx.h. What each controller reaches: RM0433, section 2.1.
format: 1
description: STM32H743xI
core: cortex-m7
fpu: fpv5-d16
clock: 480 MHz
cache: {size: 16K, line: 32}
mpu: {regions: 16}
errata: [1259864]
renode: {platform: stm32h743}

memories:  # the buses outside the core run at half its clock. Latencies are estimates
  flash: {kind: flash, address: 0x08000000, size: 2M, speed: 4, latency: 16, cacheable: true, reserved: 32K, linker_region: FLASH}
  itcm: {kind: code, address: 0x00000000, size: 64K, speed: 8, linker_region: ITCMRAM}
  dtcm: {address: 0x20000000, size: 128K, speed: 8, linker_region: DTCMRAM}
  axi: {address: 0x24000000, size: 512K, speed: 4, latency: 2, cacheable: true, reserved: 32K, linker_region: RAM_D1}
  d2:  # SRAM1, SRAM2 and SRAM3
    address: 0x30000000
    size: 288K
    speed: 2
    cacheable: true
    linker_region: RAM_D2
    clock: {address: 0x580244DC, bits: [29, 30, 31]}  # RCC_AHB2ENR
  sram4: {address: 0x38000000, size: 64K, speed: 2, cacheable: true, linker_region: RAM_D3}
application_memory: axi

dma:
  dma1:
    driver: stm32-stream
    address: 0x40020000
    request_mux: 0x40020800
    interrupts: [11, 12, 13, 14, 15, 16, 17, 47]
    reaches: [flash, axi, d2, sram4]
    clock: {address: 0x580244D8, bits: [0]}  # RCC_AHB1ENR
  dma2:
    driver: stm32-stream
    address: 0x40020400
    request_mux: 0x40020820
    interrupts: [56, 57, 58, 59, 60, 68, 69, 70]
    reaches: [flash, axi, d2, sram4]
    clock: {address: 0x580244D8, bits: [1]}
  mdma:
    driver: stm32-mdma
    address: 0x52000000
    channels: 16
    interrupts: [122]
    reaches: [flash, dtcm, axi, d2, sram4]
    clock: {address: 0x580244D4, bits: [0]}  # RCC_AHB3ENR
  bdma:
    driver: stm32-bdma
    address: 0x58025400
    request_mux: 0x58025800
    interrupts: [129, 130, 131, 132, 133, 134, 135, 136]
    reaches: [sram4]
    clock: {address: 0x580244E0, bits: [21]}  # RCC_AHB4ENR

peripherals:  # requests: stm32h7xx_hal_dma.h
  dcmi: {direction: input, kind: camera, data: 0x48020028, request: 75}
  adc1: {direction: input, kind: adc, data: 0x40022040, request: 9}
  sai1_a: {direction: input, kind: sai, data: 0x40015820, request: 87}
  sai1_b: {direction: input, kind: sai, data: 0x40015840, request: 88}
  sai2_a: {direction: input, kind: sai, data: 0x40015C20, request: 89}
  sai2_b: {direction: input, kind: sai, data: 0x40015C40, request: 90}
  spi2_rx: {direction: input, data: 0x40003830, request: 39}
  i2s1_rx: {direction: input, kind: i2s, data: 0x40013030, request: 37}
  i2s2_rx: {direction: input, kind: i2s, data: 0x40003830, request: 39}
  i2s3_rx: {direction: input, kind: i2s, data: 0x40003C30, request: 61}
  usart1_rx: {direction: input, data: 0x40011024, request: 41, buffered: true}
  usart1_tx: {direction: output, data: 0x40011028, request: 42, buffered: true}
  usart3_rx: {direction: input, data: 0x40004824, request: 45, buffered: true}
  usart3_tx: {direction: output, data: 0x40004828, request: 46, buffered: true}

defaults:  # CubeMX hands out streams and regions from 0 upwards
  input_dma: dma2:6
  output_dma: dma2:7
  weight_dma: mdma:13
  load_dma: mdma:14
  store_dma: mdma:15
  mpu_region: 8
