"""The compile options. The command line, the Python API and a board's `defaults` all fill this one schema."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, ValidationError

from arenac.board import Board
from arenac.errors import OptionError
from arenac.schema import Bytes, Strict, given, lower_case, problems, with_dashes
from arenac.units import parse_count

# A header with one of these names would hide one of ISO C, POSIX, newlib, glibc, the compiler or the runtime.
_TAKEN_NAMES = re.compile(
    r"arenac.*|arm_.*|cmsis.*|core_cm.*|std(align|arg|atomic|bit|bool|ckdint|countof|def|fix|int|io|io_ext|lib)"
    r"|stdnoreturn|aio|alloca|ar|argz|assert|byteswap|complex|cpio|ctype|devctl|dirent|dlfcn|elf|endian|envlock|envz|err"
    r"|errno|error|fastmath|fcntl|features|fenv|float|fnmatch|ftw|gcov|getopt|glob|grp|iconv|ieeefp|inttypes|iso646"
    r"|langinfo|libgen|limits|locale|malloc|math|memory|mqueue|ndbm|netdb|newlib|paths|picolibc|poll|pthread|pwd|reent"
    r"|regdef|regex|sched|search|semaphore|setjmp|signal|spawn|strings?|syscall|syslog|tar|termios|tgmath|threads|time"
    r"|uchar|unctrl|unistd|unwind|utime|utmpx?|varargs|wchar|wctype|wordexp",
    re.IGNORECASE,
)
_DEVICE_NAMES = re.compile(r"aux|con|nul|prn|com\d|lpt\d", re.IGNORECASE)
_NAMES_CODE = ("custom", "cmsis_nn")


def _c_name(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    if not name or len(name) > 40:
        raise ValueError(f"{text!r} must have 1 to 40 Latin letters or digits, since it becomes a C name")
    if _TAKEN_NAMES.fullmatch(name):
        raise ValueError(f"{text!r} would clash with a library's names: choose another, such as my_{name}")
    if _DEVICE_NAMES.fullmatch(name):
        raise ValueError(f"Windows allows no file called {name}.h: choose another name, such as my_{name}")
    return f"net_{name}" if name[0].isdigit() else name


def _listed(value: object) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)


def _pair(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX,*\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", value)
    if not match:
        raise ValueError(f"{value!r} is not two numbers, as in 800x600 or 352,252")
    return match.groups()


def _percent(value: object) -> object:
    text = str(value).strip().removesuffix("%").strip()
    if re.fullmatch(r"0?\.0*[1-9]\d*", str(value).strip()):
        raise ValueError(f"{value} could be a share or a percentage: write it with %, as in 25%")
    return text


def _on_or_off(value: object) -> str:
    word = str(value).strip().lower()
    return {"true": "on", "yes": "on", "false": "off", "no": "off"}.get(word, word)


_switch = BeforeValidator(_on_or_off)
Rules = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""An option that may be repeated. Where two rules disagree, the later one holds."""
Pair = Annotated[tuple[NonNegativeInt, NonNegativeInt], BeforeValidator(_pair)]
SLOT_CHANNELS, RUN_CHANNELS = ("input_dma", "output_dma"), ("weight_dma", "load_dma", "store_dma")
CHANNELS = (*SLOT_CHANNELS, *RUN_CHANNELS)
REPEATABLE = ("place", "reserve", "weights", "tasks", "globals", "input_shape", "cut_at", "custom")


class Options(Strict):
    name: Annotated[str, AfterValidator(_c_name)] = Field(
        "net", description="the prefix of the generated files, symbols and sections (default: net)"
    )
    signature: str | None = Field(None, description="which of the file's signatures to compile (default: the first)")
    input_shape: Rules = Field((), description="the sizes that the model leaves open, such as 1x96x6 or audio=1x16000")
    cut_at: Rules = Field((), description="end the model at this tensor, or after the layer with this number")
    custom: Rules = Field((), description="your code for a custom operator, such as Atan=atan.c,atan.py")
    lstm_state: Annotated[Literal["keep", "reset"], lower_case] | None = Field(
        None, description="what a fused LSTM does between runs (default: reset over several steps, keep for one)"
    )
    kernels: Annotated[Literal["native", "cmsis-nn"], with_dashes] | None = Field(
        None, description="native, or cmsis-nn to call Arm's library (default: native without --cmsis-nn)"
    )
    cmsis_nn: Path | None = Field(None, description="your copy of CMSIS-NN, 4.0.0 or later, to build with")
    optimize: Annotated[Literal["balanced", "speed", "ram", "flash"], lower_case] = Field(
        "balanced", description="balanced (default), speed, ram or flash; never changes an output value"
    )
    ram: Bytes | None = Field(None, description="a budget for all arenas together, such as 64K")
    flash: Bytes | None = Field(None, description="a budget for constants and estimated code")
    io: Annotated[Literal["slots", "direct"], lower_case] | None = Field(
        None, description="slots (default on a board with DMA), or direct for one buffer each and no DMA"
    )
    input_dma: Annotated[str, lower_case] | None = Field(
        None, description="the DMA channel that fills input slots, such as dma2:0"
    )
    output_dma: Annotated[str, lower_case] | None = Field(
        None, description="the DMA channel that drains output slots, such as dma2:1"
    )
    mpu_region: Annotated[int, Field(ge=0)] | None = Field(
        None, description="the first MPU region number that the model may use"
    )
    mpu_guard: Annotated[Literal["on", "off"], _switch] | None = Field(
        None, description="forbid absent external memory to speculative reads (default: on with external memory)"
    )
    coherency: Annotated[Literal["handoff", "every-layer", "uncached"], with_dashes] = Field(
        "handoff", description="handoff (default), every-layer for another core that looks, or uncached"
    )
    place: Rules = Field((), description="pin buffers to a memory, such as activations=d2 or input=sram4:uncached")
    reserve: Rules = Field((), description="leave bytes of a memory to the application, such as dtcm=32K")
    weights: Rules = Field((), description="auto (default), in-place, copy or stream; for some layers: 3-5=stream")
    weight_slice: Annotated[Bytes, Field(ge=32)] = Field(
        16384, description="the size of each of the two buffers for streamed weights (default: 16K)"
    )
    tiling: Annotated[Literal["on", "off"], _switch] = Field(
        "on", description="on (default), or off to compute on tensors in external RAM where they are"
    )
    weight_dma: Annotated[str, lower_case] | None = Field(None, description="the DMA channel that streams weights")
    load_dma: Annotated[str, lower_case] | None = Field(None, description="the DMA channel that brings tiles in")
    store_dma: Annotated[str, lower_case] | None = Field(None, description="the DMA channel that takes tiles out")
    dma_wait: Annotated[Literal["poll", "interrupt"], lower_case] = Field(
        "poll", description="poll (default), or interrupt if your handlers call net_dma_interrupt()"
    )
    input_source: Annotated[str, lower_case] | None = Field(
        None, description="the peripheral or second core that fills input slots, such as dcmi"
    )
    output_sink: Annotated[str, lower_case] | None = Field(
        None, description="the peripheral or second core that takes outputs, such as usart3_tx"
    )
    input_frame: Pair | None = Field(None, description="the input is part of a larger picture, such as 800x600")
    input_window: Pair | None = Field(None, description="the left and top of that part (default: the centre)")
    input_unsigned: bool = Field(False, description="the input arrives as bytes from 0 to 255, as from a camera")
    input_rows: Annotated[int, Field(ge=1)] | None = Field(
        None, description="you supply the input so many rows at a time, and it is never stored whole"
    )
    share_io: bool = Field(False, description="outputs may reuse the inputs' bytes: read them before the next refill")
    arena: Annotated[Literal["own", "caller", "shared"], lower_case] = Field(
        "own", description="who has the working memory: own (default), caller, or shared by the models of arenac.yaml"
    )
    keep_inputs: bool = Field(False, description="a run leaves the inputs as they are")
    step_cycles: Annotated[int, BeforeValidator(parse_count), Field(ge=1)] | None = Field(
        None, description="add net_step(), which returns after about this many cycles, such as 100k"
    )
    stack: Bytes | None = Field(None, description="for the budget: the application's own stack")
    tasks: Rules = Field((), description="for the budget: RTOS tasks' stacks, such as 3x4K or dtcm=2K")
    globals: Rules = Field((), description="for the budget: other static data and the heap, such as 6K or d2=64K")
    margin: Annotated[float, BeforeValidator(_percent), Field(ge=0, le=1000)] | None = Field(
        None, description="for the budget: what to keep free on top of all that is used, such as 25%"
    )
    log: bool = Field(False, description="report each layer's addresses and sizes to a function of yours")
    guards: bool = Field(False, description="check guard words around buffers, and name the layer that overran")
    self_test: bool = Field(False, description="add net_self_test(), which runs one golden vector")
    profile: bool = Field(False, description="count each layer's cycles on the target")
    monitor: bool = Field(False, description="add the monitor that --on serial talks to; implies --profile")

    @property
    def has_work_arenas(self) -> bool:
        """What only the CPU uses, and only during a run, is kept apart from the rest."""
        return self.arena != "own" or self.step_cycles is not None or self.guards

    @property
    def has_budget(self) -> bool:
        return bool(self.tasks or self.globals) or self.stack is not None or self.margin is not None

    @property
    def uses_cmsis_nn(self) -> bool:
        return self.kernels == "cmsis-nn" or (self.kernels is None and self.cmsis_nn is not None)


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def resolve_options(board: Board, chosen: Mapping[str, Any]) -> Options:
    """The user's options over the board's defaults."""
    defaults = validated_options(board.defaults, lambda key: f"board {board.name}: defaults.{key}".rstrip("."))
    for key in (key for key in _NAMES_CODE if getattr(defaults, key)):
        raise OptionError(
            f"board {board.name}: defaults.{key}: a board file cannot name code, which arenac would run. "
            f"Remove the key, and give {flag(key)} on the command line or `{key}` in arenac.yaml"
        )
    merged = merge_options(board.defaults, chosen)
    return validated_options(merged, lambda key: flag(key.split(".")[0]) if key else "options")


def merge_options(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """Rules add up, and other values replace."""
    merged = given(earlier)
    for key, value in given(later).items():
        merged[key] = [*_listed(merged[key]), *_listed(value)] if key in REPEATABLE and key in merged else value
    return merged


def validated_options(values: Mapping[str, Any], place: Callable[[str], str]) -> Options:
    try:
        return Options.model_validate(values)
    except ValidationError as error:
        raise OptionError("\n".join(f"{place(key)}: {text}" for key, text in problems(error))) from error
