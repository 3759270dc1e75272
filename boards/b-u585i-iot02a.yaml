# b_u585i_iot02a_ospi.c. The application sets up these memories before net_init().
format: 1
extends: stm32u575
description: Discovery with PSRAM and OSPI flash

memories:
  ospi: {kind: flash, external: true, address: 0x70000000, size: 64M, speed: 1, linker_region: OSPI}
  psram: {external: true, address: 0x90000000, size: 8M, speed: 1, linker_region: PSRAM}

dma:
  gpdma1: {reaches: [flash, sram, ospi, psram]}
