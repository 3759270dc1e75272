"""The options that say how inputs arrive and outputs leave."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt

from arenac.graph.camera import PixelFormat
from arenac.support.errors import suggestion
from arenac.support.schema import Strict, as_list

_BETWEEN_NUMBERS = re.compile(r"\s*[xX,*\N{MULTIPLICATION SIGN}]\s*")
_FORMATS = {each.name.lower(): each for each in PixelFormat}
_OTHER_NAMES = {
    "gray": "grey",
    "rgb": "rgb888",
    "bgr": "bgr888",
    "rgb565le": "rgb565",
    "yuv422": "yuyv",
    "yuy2": "yuyv",
}


def _whole_numbers(text: str, counts: tuple[int, ...], form: str) -> list[str]:
    numbers = _BETWEEN_NUMBERS.split(text.strip())
    if len(numbers) not in counts or not all(re.fullmatch(r"\d{1,9}", each) for each in numbers):
        raise ValueError(f"{text!r} is not {form}")
    return numbers


def _frame(value: object) -> object:
    if not isinstance(value, str):
        return (*value, None) if isinstance(value, list | tuple) and len(value) == 2 else value
    size, _, name = (part.strip().lower() for part in value.partition(":"))
    name = _OTHER_NAMES.get(name, name)
    if name and name not in _FORMATS:
        raise ValueError(f"there is no pixel format {name!r}: {suggestion(name, _FORMATS)}")
    return (*_whole_numbers(size, (2,), "two numbers, as in 800x600 or 320x240:rgb565"), _FORMATS.get(name))


def _window(value: object) -> object:
    return _whole_numbers(",".join(as_list(value)), (2, 4), "two numbers or four, as in 352,252 or 40,0,240,240")


def _numbers(value: object) -> object:
    """A YAML file may have a list for each pair."""
    groups = value if isinstance(value, list | tuple) else [value]
    return " ".join(each for group in groups for each in as_list(group)).replace(",", " ").split()


def _pairs(ends: tuple[float, ...]) -> tuple[float, ...]:
    if len(ends) not in (2, 6) or any(low == high for low, high in zip(ends[::2], ends[1::2], strict=True)):
        raise ValueError("it needs two different numbers, as in 0 1 or -1 1, or two for each of three channels")
    return ends


_Real = Annotated[float, Field(ge=-1e38, le=1e38)]


class FrameSettings(Strict):
    """Inputs and outputs as the layers have them, and the first input as a sensor sends it."""

    bare_io: bool = Field(False, description="drop the transposes and float conversions at the inputs and outputs")
    stream: Annotated[int, Field(ge=1)] | None = Field(
        None, description="the first input is a window over time, and each run takes only so many new entries of it"
    )
    stream_axis: int | None = Field(
        None, description="the axis that is time (default: the first long one that is not a convolution's channels)"
    )
    input_frame: (
        Annotated[tuple[NonNegativeInt, NonNegativeInt, PixelFormat | None], BeforeValidator(_frame)] | None
    ) = Field(
        None,
        description="the input is cut from a larger picture, such as 800x600; or scaled and converted from a camera's, "
        f"such as 320x240:rgb565. The formats are {', '.join(_FORMATS)}",
    )
    input_window: Annotated[tuple[int, ...], BeforeValidator(_window)] | None = Field(
        None, description="the left and top of the part to take, and to scale it, its size (default: the centre)"
    )
    input_range: Annotated[tuple[_Real, ...], BeforeValidator(_numbers), AfterValidator(_pairs)] | None = Field(
        None, description="the real values of a camera's black and white (default: as the input is quantised)"
    )
    input_unsigned: bool = Field(False, description="the input arrives as bytes from 0 to 255, as from a camera")
    input_rows: Annotated[int, Field(ge=1)] | None = Field(
        None, description="you supply the input so many rows at a time, and it is never stored whole"
    )
