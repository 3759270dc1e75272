format: 1
name: camera
extends: stm32h743-sdram-qspi
description: An industrial camera, with frames in SDRAM and a label over USART3
defaults:
  input_source: dcmi
  input_frame: 800x600
  input_unsigned: true
  output_sink: usart3_tx
  place: [input=sdram]
