"""The options that say how inputs arrive and outputs leave."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, NonNegativeInt

from arenac.support.schema import Strict


def _pair(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX,*\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", value)
    if not match:
        raise ValueError(f"{value!r} is not two numbers, as in 800x600 or 352,252")
    return match.groups()


Pair = Annotated[tuple[NonNegativeInt, NonNegativeInt], BeforeValidator(_pair)]


class FrameSettings(Strict):
    """Inputs and outputs as the layers have them, and the first input as a sensor sends it."""

    bare_io: bool = Field(False, description="drop the transposes and float conversions at the inputs and outputs")
    stream: Annotated[int, Field(ge=1)] | None = Field(
        None, description="the first input is a window over time, and each run takes only so many new entries of it"
    )
    input_frame: Pair | None = Field(None, description="the input is part of a larger picture, such as 800x600")
    input_window: Pair | None = Field(None, description="the left and top of that part (default: the centre)")
    input_unsigned: bool = Field(False, description="the input arrives as bytes from 0 to 255, as from a camera")
    input_rows: Annotated[int, Field(ge=1)] | None = Field(
        None, description="you supply the input so many rows at a time, and it is never stored whole"
    )
