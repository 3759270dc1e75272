"""What the calls share. A slice is the same call with other dimensions and padding."""

from dataclasses import asdict
from typing import Any

from arenac.graph.fixed_point import Multiplier
from arenac.graph.window import Window
from arenac.kernels.interface import Declaration
from arenac.kernels.views import Operand

RELEASE_6, RELEASE_7 = (16, 0, 0), (18, 0, 0)
SUFFIXES = {"int8": "s8", "int16": "s16"}
HEADER = "arm_nnfunctions.h"
SUCCESS = "ARM_CMSIS_NN_SUCCESS"
LARGEST_DIMENSION = 32767
"""The library keeps many sizes in 16 bits."""


def dims(name: str, **extents: int | str) -> Declaration:
    return Declaration("const cmsis_nn_dims", f"{name}_dims", extents)


def context(size: int) -> Declaration:
    return Declaration("const cmsis_nn_context", "context", {"buf": "scratch" if size else "NULL", "size": size})


def band(source: Operand) -> tuple[Declaration, ...]:
    return (
        Declaration("static const arenac_axis", "y", asdict(source.rows)),
        Declaration("const arenac_band", "band", f"arenac_band_of(&y, {source.view.height}, &slice)"),
    )


def movement(window: Window) -> dict[str, Any]:
    return {
        "stride": {"w": window.x.stride, "h": window.y.stride},
        "padding": {"w": window.x.padding, "h": "band.padding"},
    }


def first_multiplier(multiplier: Multiplier) -> tuple[int, int]:
    return int(multiplier.mantissa[0]), int(multiplier.exponent[0])


def named(**values: int | str) -> tuple[str, ...]:
    """Positional arguments that say what they are."""
    return tuple(
        str(value) if value == name else f"{value} /* {name.replace('_', ' ')} */" for name, value in values.items()
    )
