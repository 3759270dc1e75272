format: 1
name: microphone
extends: stm32h743
description: A microphone on SAI1, with a run for each 10 ms of sound
defaults:
  input_source: sai1_a
  stream: 160
