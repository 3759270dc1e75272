# stm32h573i_discovery_ospi.c. The application sets up this memory before net_init().
format: 1
extends: stm32h563
description: Discovery with OSPI flash

memories:
  ospi: {kind: flash, external: true, address: 0x90000000, size: 64M, speed: 1, linker_region: OSPI}

dma:
  gpdma2: {reaches: [flash, sram, ospi]}
  gpdma1: {reaches: [flash, sram, ospi]}
