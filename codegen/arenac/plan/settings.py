"""The options that shape a plan, in groups, so that each part of the planner takes only those that it reads."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from arenac.passes.settings import FrameSettings
from arenac.support.schema import Bytes, Repeated, Strict, lower_case, with_dashes
from arenac.support.units import parse_count

SLOT_CHANNELS, RUN_CHANNELS = ("input_dma", "output_dma"), ("weight_dma", "load_dma", "store_dma")
CHANNELS = (*SLOT_CHANNELS, *RUN_CHANNELS)


def _percent(value: object) -> object:
    text = str(value).strip().removesuffix("%").strip()
    if re.fullmatch(r"0?\.0*[1-9]\d*", str(value).strip()):
        raise ValueError(f"{value} could be a share or a percentage: write it with %, as in 25%")
    return text


def _on_or_off(value: object) -> str:
    word = str(value).strip().lower()
    return {"true": "on", "yes": "on", "false": "off", "no": "off"}.get(word, word)


_switch = BeforeValidator(_on_or_off)


class GoalSettings(Strict):
    """What the search favours, and what it may spend."""

    optimize: Annotated[Literal["balanced", "speed", "ram", "flash"], lower_case] = Field(
        "balanced", description="balanced (default), speed, ram or flash; never changes an output value"
    )
    ram: Bytes | None = Field(None, description="a budget for all arenas together, such as 64K")
    flash: Bytes | None = Field(None, description="a budget for constants and estimated code")


class MemorySettings(Strict):
    """Which memories hold what."""

    place: Repeated = Field((), description="pin buffers to a memory, such as activations=d2 or input=sram4:uncached")
    reserve: Repeated = Field((), description="leave bytes of a memory to the application, such as dtcm=32K")
    weights: Repeated = Field((), description="auto (default), in-place, copy or stream; for some layers: 3-5=stream")
    weight_slice: Annotated[Bytes, Field(ge=32)] = Field(
        16384, description="the size of each of the two buffers for streamed weights (default: 16K)"
    )
    tiling: Annotated[Literal["on", "off"], _switch] = Field(
        "on", description="on (default), or off to compute on tensors in external RAM where they are"
    )


class ChannelSettings(Strict):
    """How inputs, outputs, weights and tiles travel."""

    io: Annotated[Literal["slots", "direct"], lower_case] | None = Field(
        None, description="slots (default on the F4, F7 and H7), or direct for one buffer each and no DMA"
    )
    input_dma: Annotated[str, lower_case] | None = Field(
        None, description="the DMA channel that fills input slots, such as dma2:0"
    )
    output_dma: Annotated[str, lower_case] | None = Field(
        None, description="the DMA channel that drains output slots, such as dma2:1"
    )
    weight_dma: Annotated[str, lower_case] | None = Field(None, description="the DMA channel that streams weights")
    load_dma: Annotated[str, lower_case] | None = Field(None, description="the DMA channel that brings tiles in")
    store_dma: Annotated[str, lower_case] | None = Field(None, description="the DMA channel that takes tiles out")
    input_source: Annotated[str, lower_case] | None = Field(
        None, description="the peripheral or second core that fills input slots, such as dcmi"
    )
    output_sink: Annotated[str, lower_case] | None = Field(
        None, description="the peripheral or second core that takes outputs, such as usart3_tx"
    )
    share_io: bool = Field(False, description="outputs may reuse the inputs' bytes: read them before the next refill")


class CacheSettings(Strict):
    """How the cache is kept coherent, and which MPU regions the model takes."""

    coherency: Annotated[Literal["handoff", "every-layer", "uncached"], with_dashes] = Field(
        "handoff", description="handoff (default), every-layer for another core that looks, or uncached"
    )
    mpu_region: Annotated[int, Field(ge=0)] | None = Field(
        None, description="the first MPU region number that the model may use"
    )
    mpu_guard: Annotated[Literal["on", "off"], _switch] | None = Field(
        None, description="keep speculative reads off absent external memory (default: off)"
    )


class ArenaSettings(Strict):
    """Who owns the working memory, and what a run does with it."""

    arena: Annotated[Literal["own", "caller", "shared"], lower_case] = Field(
        "own", description="who has the working memory: own (default), caller, or shared by the models of arenac.yaml"
    )
    keep_inputs: bool = Field(False, description="a run leaves the inputs as they are")
    step_cycles: Annotated[int, BeforeValidator(parse_count), Field(ge=1)] | None = Field(
        None, description="add net_step(), which returns after about this many cycles, such as 100k"
    )
    guards: bool = Field(False, description="check guard words around buffers, and name the layer that overran")

    @property
    def has_work_arenas(self) -> bool:
        """What only the CPU uses, and only during a run, is kept apart from the rest."""
        return self.arena != "own" or self.step_cycles is not None or self.guards


class BudgetSettings(Strict):
    """What the application takes of the RAM."""

    stack: Bytes | None = Field(None, description="for the budget: the application's own stack")
    tasks: Repeated = Field((), description="for the budget: RTOS tasks' stacks, such as 3x4K or dtcm=2K")
    globals: Repeated = Field((), description="for the budget: other static data and the heap, such as 6K or d2=64K")
    margin: Annotated[float, BeforeValidator(_percent), Field(ge=0, le=1000)] | None = Field(
        None, description="for the budget: what to keep free on top of all that is used, such as 25%"
    )

    @property
    def has_budget(self) -> bool:
        return bool(self.tasks or self.globals) or self.stack is not None or self.margin is not None


class PlanSettings(ArenaSettings, CacheSettings, ChannelSettings, FrameSettings, MemorySettings, GoalSettings):
    """All that the search and the planner read."""
