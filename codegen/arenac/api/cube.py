"""Drops models into a project of STM32CubeIDE or CubeMX."""

from arenac.project.cube import CubeProject, DropIn, drop_in, open_project

__all__ = ["CubeProject", "DropIn", "drop_in", "open_project"]
