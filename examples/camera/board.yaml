format: 1
name: camera
extends: stm32h743
description: A colour camera on the DCMI, and scores over USART3
defaults:
  input_source: dcmi
  input_frame: 320x240:rgb565
  output_sink: usart3_tx
