"""The compile options. The command line, the Python API and a board's `defaults` all fill this one schema."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError

from arenac.board import Board
from arenac.kernels.select import KernelSettings
from arenac.plan.settings import BudgetSettings, PlanSettings
from arenac.readers import ModelSettings
from arenac.support.errors import OptionError
from arenac.support.schema import Strict, as_list, flag, given, lower_case, problems

_NAMES_CODE = ("custom", "cmsis_nn")


REPEATABLE = ("place", "reserve", "weights", "tasks", "globals", "input_shape", "cut_at", "custom")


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


def _c_name(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    if not name or len(name) > 40:
        raise ValueError(f"{text!r} must have 1 to 40 Latin letters or digits, since it becomes a C name")
    if _TAKEN_NAMES.fullmatch(name):
        raise ValueError(f"{text!r} would clash with a library's names: choose another, such as my_{name}")
    if _DEVICE_NAMES.fullmatch(name):
        raise ValueError(f"Windows allows no file called {name}.h: choose another name, such as my_{name}")
    return f"net_{name}" if name[0].isdigit() else name


class OutputSettings(Strict):
    """What the generated code is called, and what it offers beside a run."""

    name: Annotated[str, AfterValidator(_c_name)] = Field(
        "net", description="the prefix of the generated files, symbols and sections (default: net)"
    )
    dma_wait: Annotated[Literal["poll", "interrupt"], lower_case] = Field(
        "poll", description="poll (default), or interrupt if your handlers call net_dma_interrupt()"
    )
    log: bool = Field(False, description="report each layer's addresses and sizes to a function of yours")
    self_test: bool = Field(False, description="add net_self_test(), which runs one golden vector")
    profile: bool = Field(False, description="count each layer's cycles on the target")
    monitor: bool = Field(False, description="add the monitor that --on serial talks to; implies --profile")


class Options(OutputSettings, BudgetSettings, PlanSettings, KernelSettings, ModelSettings):
    """Every group of settings. A stage takes only its own."""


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
        merged[key] = [*as_list(merged[key]), *as_list(value)] if key in REPEATABLE and key in merged else value
    return merged


def validated_options(values: Mapping[str, Any], place: Callable[[str], str]) -> Options:
    try:
        return Options.model_validate(values)
    except ValidationError as error:
        raise OptionError("\n".join(f"{place(key)}: {text}" for key, text in problems(error))) from error
