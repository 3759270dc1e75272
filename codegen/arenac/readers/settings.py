"""The options that choose what to compile."""

from typing import Annotated, Literal

from pydantic import Field

from arenac.support.schema import Repeated, Strict, lower_case


class ModelSettings(Strict):
    """What to take from the model file."""

    signature: str | None = Field(None, description="which of the file's signatures to compile (default: the first)")
    input_shape: Repeated = Field(
        (), description="the sizes that the model leaves open, such as 1x96x6 or audio=1x16000"
    )
    cut_at: Repeated = Field((), description="end the model at this tensor, or after the layer with this number")
    custom: Repeated = Field((), description="your code for a custom operator, such as Atan=atan.c,atan.py")
    lstm_state: Annotated[Literal["keep", "reset"], lower_case] | None = Field(
        None, description="what a fused LSTM does between runs (default: reset over several steps, keep for one)"
    )
    rounding: Annotated[Literal["micro", "litert"], lower_case] = Field(
        "micro", description="round int8 dense layers as TFLite Micro does, or as LiteRT does on a PC"
    )
