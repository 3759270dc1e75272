"""net.json: all that another build system needs, and the plan as data."""

from typing import Any

from arenac.board import Board
from arenac.compilation import Compilation
from arenac.emit.custom import bindings_of
from arenac.emit.hardware import interrupting_channels
from arenac.emit.summary import summary
from arenac.graph.convert import Dequantize, Quantize
from arenac.kernels.cmsis_nn.library import HOST_DEFINES
from arenac.plan import Plan
from arenac.reference.tolerance import only_moves


def library_functions(plan: Plan) -> list[str]:
    return sorted({kernel.call.function for kernel in plan.kernels if kernel.is_library_call})


def _libraries(plan: Plan) -> list[str]:
    """The libraries to link: libm for float layers and custom operators. (De)quantising does not need it."""
    ops = [kernel.op for kernel in plan.kernels]
    layers = [op for op in ops if not isinstance(op, Quantize | Dequantize) and not only_moves(op)]
    has_floats = any(tensor.type == "float32" for op in layers for tensor in (*op.inputs, op.output))
    return ["m"] if has_floats or bindings_of(plan) else []


def _library_flags(board: Board) -> list[str]:
    """Flags for compiling CMSIS-NN. With -Os or a frame pointer, its Helium assembly runs out of registers."""
    return ["-O2", "-fomit-frame-pointer"] if board.cpu.helium else []


def qemu_arguments(board: Board) -> list[str] | None:
    """QEMU's arguments, up to the ELF file. With -icount shift=0, an instruction takes one nanosecond."""
    if board.qemu is None:
        return None
    quiet = ["-display", "none", "-monitor", "none", "-serial", "none", "-nic", "none"]
    return ["-M", board.qemu.machine, *quiet, "-semihosting", "-icount", "shift=0", "-kernel"]


def _cpu_flags(board: Board) -> list[str]:
    if not board.cpu.is_arm:
        return []
    fpu = [] if board.fpu in (None, "auto") else [f"-mfpu={board.fpu}"]
    return ["-mthumb", f"-mcpu={board.core}", *fpu, f"-mfloat-abi={'hard' if board.fpu else 'soft'}"]


def _arm_defines(compilation: Compilation) -> list[str]:
    board, options = compilation.plan.board, compilation.options
    defines = ["HARNESS_SEMIHOSTING"] * bool(board.qemu) + ["HARNESS_CACHES"] * bool(
        board.cache and not board.has_stm32_dcache
    )
    if lines := sorted(
        {line for line in interrupting_channels(compilation.plan, options).values() if line is not None}
    ):
        handler, listed = f"{options.name}_dma_interrupt", ",".join(map(str, lines))
        defines += [f"HARNESS_INTERRUPT_HANDLER={handler}", f"HARNESS_INTERRUPTS={listed}"]
    return defines


def manifest(compilation: Compilation, own_sources: list[str]) -> dict[str, Any]:
    plan, board = compilation.plan, compilation.plan.board
    functions = library_functions(plan)
    library = compilation.library if functions else None
    host_defines = list(HOST_DEFINES) if library and library.needs_cmsis_core else []
    return {
        "format": 1,
        "sources": own_sources + [path.as_posix() for path in (library.sources(functions) if library else [])],
        "include_dirs": [".", "runtime", *(path.as_posix() for path in (library.include_dirs if library else []))],
        "defines": [] if board.cpu.is_arm else host_defines,
        "host_defines": host_defines,
        "libraries": _libraries(plan),
        "linker_script": f"{compilation.options.name}.ld" if board.has_sections else None,
        "cmsis_nn": {
            "functions": functions,
            "folder": library.root.as_posix() if library else None,
            "flags": _library_flags(board),
        },
        "self_test": {
            "sources": ["test/model.c", "test/harness.c"],
            "cpu_flags": _cpu_flags(board),
            "arm_defines": _arm_defines(compilation),
            "qemu": qemu_arguments(board),
        },
        **summary(compilation),
    }
