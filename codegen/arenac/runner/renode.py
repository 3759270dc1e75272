"""Runs a board's real self-test on Renode, whose models of the stream DMA and the MPU are not arenac's."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from arenac.compilation import Compilation
from arenac.plan import Plan
from arenac.runner.compare import Verification
from arenac.runner.tools import build, call, time_limit
from arenac.support.errors import OptionError, ToolError
from arenac.support.schema import flag

_PASSED = "self-test passed: "
_PASSES = 4
"""For the time limit: an upper bound on how often the self-test runs its vectors."""
_QSPI_WINDOW = range(0x9000_0000, 0xA000_0000)

_PRINT = (
    "import itertools; at = int(self.GetRegister(0).RawValue); "
    "codes = itertools.takewhile(bool, (int(machine.SystemBus.ReadByte(a)) for a in itertools.count(at))); "
    "log = open('said.txt', 'a'); log.write(''.join(map(chr, codes))); log.close()"
)
# Exiting straight from a hook hangs.
_EXIT = (
    "import System; from System.Threading import Thread, ThreadStart; "
    "Thread(ThreadStart(lambda: System.Environment.Exit(0))).Start()"
)


def require_modelled(plan: Plan) -> None:
    """Refuses a plan that would wait for ever on something that Renode lacks."""
    instead = "Use --on host, whose model has it"
    if any(channel.peripheral for channel in plan.channels):
        raise OptionError(f"nothing is connected to a peripheral on Renode, and it has no double buffering. {instead}")
    for channel in plan.channels:
        if plan.board.dma[channel.controller].driver != "stm32-stream":
            flags = ", ".join(flag(f"{job}_dma") for job in ("input", "output", "weight", "load", "store"))
            raise OptionError(
                f"the plan uses {channel}, and Renode has no true model of {channel.controller}. "
                f"{instead}, or name streams of DMA1 or DMA2 with {flags}"
            )


def verify_on_renode(compilation: Compilation, folder: Path) -> Verification:
    plan = compilation.plan
    require_modelled(plan)
    program = shutil.which("renode")
    if program is None:
        raise ToolError("renode is not on the PATH. Install conda-forge's renode-cli, or use --on host")
    firmware = build(compilation, folder, "arm", "selftest")
    seconds = 2 * time_limit(compilation, _PASSES)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        shutil.copyfile(firmware, work / "firmware.elf")
        if plan.image:
            shutil.copyfile(folder / f"{compilation.options.name}_weights.bin", work / "image.bin")
        (work / "run.resc").write_text(_script(plan, _platform(plan, Path(program), work)))
        command = [program, "--console", "--disable-gui", "--plain", "run.resc"]
        try:
            log = call(command, work, seconds, _variables(Path(program), work)).stdout
        except subprocess.TimeoutExpired:
            return Verification(False, f"FAILED on renode: the self-test did not end within {seconds} s")
        if not (work / "said.txt").exists():
            raise ToolError("Renode did not run the self-test to its end:\n" + "\n".join(log.splitlines()[-15:]))
        return _judge((work / "said.txt").read_text().strip(), log)


def _judge(said: str, log: str) -> Verification:
    # Renode answers 0 where a chip would fault. It also lacks the ITM, at 0xE0000000, which the self-test prints to.
    if stray := re.search(r".*non.existing peripheral at (?!0xE0000).*", log):
        return Verification(False, f"FAILED on renode: an address that the chip lacks was used: {stray[0]}")
    if said.startswith(_PASSED):
        return Verification(True, f"MATCH on renode: {said.removeprefix(_PASSED)}.")
    layer = re.match(r"layer (\d+)", said)
    return Verification(False, f"MISMATCH on renode: {said}", int(layer[1]) if layer else None)


def _variables(program: Path, work: Path) -> dict[str, str]:
    """The environment variables for Renode, with those that conda-forge's launcher expects."""
    prefix = program.resolve().parent.parent
    conda = {"CONDA_PREFIX": str(prefix), "DOTNET_ROOT": str(prefix / "lib" / "dotnet")}
    return {"XDG_CONFIG_HOME": str(work), "DOTNET_EnableDiagnostics": "0"} | (
        conda if (prefix / "lib" / "dotnet").is_dir() else {}
    )


def _platform(plan: Plan, program: Path, work: Path) -> str:
    """The chip's platform file for the script. It is copied if need be, as conda-forge's build cannot find it."""
    assert plan.board.renode is not None
    path = f"platforms/cpus/{plan.board.renode.platform}.repl"
    packaged = program.resolve().parent.parent / "share" / "renode-cli" / path
    if not packaged.is_file():
        return f"@{path}"
    shutil.copyfile(packaged, work / "chip.repl")
    return "$ORIGIN/chip.repl"


def _script(plan: Plan, platform: str) -> str:
    lines = ["mach create", f"machine LoadPlatformDescription {platform}"]
    if plan.image and plan.image.address in _QSPI_WINDOW:
        memory = plan.board.memories[plan.image.memory]
        window = f"qspiWindow: Memory.MappedMemory @ sysbus {memory.address:#x} {{ size: {memory.size:#x} }}"
        lines.append(f'machine LoadPlatformDescriptionFromString "{window}"')
    lines.append("sysbus LoadELF $ORIGIN/firmware.elf")
    if plan.image:
        lines.append(f"sysbus LoadBinary $ORIGIN/image.bin {plan.image.address:#x}")
    lines += [
        f"cpu VectorTableOffset {plan.board.memories[plan.board.flash].address:#x}",
        "logLevel 3 nvic",  # else each line of each cache call is logged
        'emulation SetGlobalQuantum "0.01"',
        "emulation SetGlobalAdvanceImmediately true",
        f'cpu AddHook `sysbus GetSymbolAddress "platform_print"` "{_PRINT}"',
        f'cpu AddHook `sysbus GetSymbolAddress "platform_exit"` "{_EXIT}"',
        'emulation RunFor "3600"',
        "quit",
    ]
    return "\n".join(lines) + "\n"
