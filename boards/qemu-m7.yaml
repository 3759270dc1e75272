format: 1
description: QEMU's MPS2 AN500
core: cortex-m7
fpu: fpv5-d16
clock: 25 MHz
cache: {size: 16K}  # for estimates: QEMU has none. The RAM stands for a DTCM
memories:
  flash: {kind: flash, address: 0x00000000, size: 4M, latency: 4, cacheable: true, reserved: 16K}
  ram: {address: 0x20000000, size: 4M, speed: 8, reserved: 16K}
qemu: {machine: mps2-an500}
