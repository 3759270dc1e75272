"""Adds models to a project of STM32CubeIDE or CubeMX."""

from arenac.project.cube.drop import DropIn, drop_in
from arenac.project.cube.project import CubeProject, open_project

__all__ = ["CubeProject", "DropIn", "drop_in", "open_project"]
