"""Adds models to a project of STM32CubeIDE or CubeMX."""
