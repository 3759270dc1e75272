"""The schema of a board file."""

import re
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from arenac.board.cores import CORES, Core
from arenac.support.errors import nearest, suggestion
from arenac.support.schema import Bytes, Strict, dashed, given, lower_case, normal_key, with_dashes
from arenac.support.units import format_bytes, parse_address, parse_bytes, parse_hertz

FORMAT = 1
MAILBOX_BYTES = 256
_MOST_ENTRIES = 256
DRIVERS_ON_REQUEST = ("stm32-channel", "stm32-gpdma")
WRITE_THROUGH_ERRATUM = 1259864
"""On a Cortex-M7 before r1p2, a load from write-through memory can miss an earlier store."""


def _identifier(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", text):
        raise ValueError(f"{text!r} must be up to 32 letters, digits and underscores, starting with a letter")
    return text


def _known_core(name: str) -> str:
    name = dashed(name).replace("+", "plus").replace(" ", "-")
    if name not in CORES:
        raise ValueError(f"unknown core {name!r}: {suggestion(name, CORES)}")
    return name


def _without_nulls(entries: Any) -> Any:
    """Drops null entries, and refuses one that looks like a misspelt attempt to remove an inherited entry."""
    if not isinstance(entries, dict):
        return entries
    present = given(entries)
    for name in [name for name in entries if name not in present][:_MOST_ENTRIES]:
        if near := nearest(name, list(present)[:_MOST_ENTRIES]):
            raise ValueError(f"there is no {name!r} to remove: did you mean '{near[0]}'?")
    return present


_entries = BeforeValidator(_without_nulls)
_key = BeforeValidator(lambda value: normal_key(value) if isinstance(value, str) else value)
Address = Annotated[int, BeforeValidator(parse_address), Field(ge=0, lt=2**32)]
Name = Annotated[str, _key, AfterValidator(_identifier)]
Word = Annotated[str, lower_case, Field(pattern=r"^[a-z0-9][a-z0-9.+-]{0,31}$")]


class Clock(Strict):
    """The bits of a clock-enable register."""

    address: Address
    bits: tuple[Annotated[int, Field(ge=0, le=31)], ...]

    @property
    def mask(self) -> int:
        return sum({1 << bit for bit in self.bits})


class Memory(Strict):
    kind: Annotated[Literal["ram", "flash", "code"], lower_case] = "ram"
    """`code` is RAM for instructions only, such as an ITCM."""
    external: bool = False
    address: Address
    size: Annotated[Bytes, Field(gt=0)]
    speed: Annotated[float, Field(ge=1e-6, le=1e6, allow_inf_nan=False)] = 4
    """The most bytes that its bus moves in one core cycle. Faster memories are filled first."""
    latency: Annotated[int, Field(ge=0, le=10_000)] = 0
    """The core cycles before the first bytes of a cache line arrive, such as a flash's wait states."""
    energy: Annotated[float, Field(gt=0, le=1e9, allow_inf_nan=False)] | None = None
    """Picojoules for each byte that is moved to or from it."""
    cacheable: bool = False
    reserved: Bytes = 0
    """The bytes that are left to the application."""
    reserved_first: bool | None = None
    """Whether the reserved bytes are at its start, so arenas must lie above them. The default for external memory."""
    linker_region: Annotated[str, AfterValidator(_identifier)] | None = None
    """Its name in the linker script's MEMORY block. Without one, data goes to ordinary sections."""
    clock: Clock | None = None

    @property
    def end(self) -> int:
        return self.address + self.size

    @property
    def reserves_its_start(self) -> bool:
        return bool(self.reserved) and (self.external if self.reserved_first is None else self.reserved_first)

    @property
    def lowest(self) -> int | None:
        """The address below which no arena may start, where the linker would not know it."""
        return self.address + self.reserved if self.reserves_its_start else None

    @property
    def available(self) -> int:
        return self.size - self.reserved

    @model_validator(mode="after")
    def _fits(self) -> "Memory":
        if self.end > 2**32:
            raise ValueError("it ends beyond the 32-bit address space")
        if self.address % 32:
            raise ValueError(f"the address {self.address:#x} is not a multiple of 32")
        if self.reserved > self.size:
            raise ValueError(f"{format_bytes(self.reserved)} are reserved, of only {format_bytes(self.size)}")
        return self


class MemoryPart(Memory):
    """The part of a memory that a project leaves free. Its linker region may start lower."""

    @property
    def lowest(self) -> int:
        return super().lowest or self.address


class DmaController(Strict):
    """A bus master other than the core that runs the model: a DMA controller or a second core."""

    driver: Annotated[
        Literal["stm32-stream", "stm32-mdma", "stm32-bdma", "stm32-channel", "stm32-gpdma", "second-core", "custom"],
        with_dashes,
    ]
    symbol: Annotated[str, AfterValidator(_identifier)] | None = None
    """The C name of the user's arenac_dma_driver."""
    address: Address
    """The base address of its registers, or of a second core's mailboxes."""
    channels: Annotated[int, Field(ge=1, le=16)] = 8
    reaches: tuple[Name, ...]
    memory_to_memory: bool = True
    request_mux: Address | None = None
    """The DMAMUX register of its first channel."""
    interrupts: tuple[Annotated[int, Field(ge=0, le=239)], ...] = ()
    """The IRQ number of each channel, or one for all."""
    clock: Clock | None = None

    @property
    def is_core(self) -> bool:
        return self.driver == "second-core"

    @property
    def copies(self) -> bool:
        return self.memory_to_memory and not self.is_core

    @property
    def c_name(self) -> str:
        """The name of its driver in the runtime. The BDMA is a channel DMA."""
        return self.driver.replace("-", "_").replace("bdma", "channel")

    @property
    def numbers(self) -> range:
        """Its channels, as ST counts them."""
        first = int(self.driver == "stm32-channel")
        return range(first, first + self.channels)

    def interrupt(self, channel: int) -> int | None:
        return self.interrupts[self.numbers.index(channel) % len(self.interrupts)] if self.interrupts else None

    @model_validator(mode="after")
    def _suits_its_driver(self) -> "DmaController":
        if (self.driver == "custom") != (self.symbol is not None):
            raise ValueError("'driver: custom' and 'symbol', the name of your arenac_dma_driver, go together")
        if self.driver in ("stm32-stream", "stm32-bdma", "stm32-channel") and self.channels > 8:
            raise ValueError(f"it has {self.channels} channels, and a {self.driver} has up to 8")
        if len(self.interrupts) not in (0, 1, self.channels):
            raise ValueError(f"interrupts needs one number, or one for each of the {self.channels} channels")
        if self.is_core and (self.address % MAILBOX_BYTES or self.channels < 3):
            raise ValueError(f"a second core needs 3 mailboxes, at a multiple of {MAILBOX_BYTES}")
        return self


class Peripheral(Strict):
    """A source of inputs or a sink of outputs, served by DMA."""

    direction: Annotated[Literal["input", "output"], lower_case]
    kind: Annotated[Literal["serial", "camera", "adc", "sai", "i2s"], lower_case] = "serial"
    """What a source sends: any bytes, pixels, or samples. I2S always sends two channels."""
    data: Address
    """The address of its data register."""
    item: Annotated[Literal[1, 2, 4], BeforeValidator(parse_bytes)] | None = None
    """The bytes of one transfer. A sample's transfer is no wider than the sample."""
    request: Annotated[int, Field(ge=0, le=255)]
    """Its number in a DMAMUX or GPDMA, or else in the CHSEL or CSELR of its streams."""
    streams: tuple[Annotated[str, lower_case, Field(pattern=r"^\w+:\d$")], ...] = ()
    """The streams that it is wired to, on a chip without a DMAMUX."""
    buffered: bool = False
    """Its stream must set TRBUFF."""
    conflicts: tuple[Name, ...] = ()
    """The peripherals that an erratum keeps from using DMA at the same time."""

    @property
    def sends_samples(self) -> bool:
        return self.kind in ("adc", "sai", "i2s")

    @property
    def widest_item(self) -> int:
        return self.item or (1 if self.kind == "serial" else 4)


class DataCache(Strict):
    driver: Annotated[Literal["core", "stm32-dcache"], with_dashes] = "core"
    """ST's DCACHE lies outside the core, and holds all external memory and nothing else."""
    size: Bytes
    line: Annotated[Literal[32], BeforeValidator(parse_bytes)] = 32


class Mpu(Strict):
    """The MPU, which is Armv7-M's or Armv8-M's according to the core."""

    regions: Annotated[int, Field(ge=1, le=16)]


class Unused(Strict):
    """What the chip has and arenac leaves alone, in words for `arenac boards`."""

    dma: Annotated[str, Field(max_length=40)] | None = None
    """Controllers for which there is no driver."""
    npu: Annotated[str, Field(max_length=40)] | None = None


class Qemu(Strict):
    machine: Word
    boot_address: Address = 0


class Renode(Strict):
    platform: Word
    """The name of a file in Renode's platforms/cpus folder, without .repl."""


class Board(Strict):
    keys_of_the_file = ("extends",)

    format: int = FORMAT
    name: Annotated[str, Field(min_length=1, max_length=200)]
    description: Annotated[str, Field(max_length=200)] = ""
    core: Annotated[str, AfterValidator(_known_core)]
    fpu: Word | None = None
    """The FPU, as gcc's -mfpu names it."""
    clock: Annotated[int, BeforeValidator(parse_hertz), Field(gt=0)] | None = None
    cache: DataCache | None = None
    mpu: Mpu | None = None
    errata: tuple[int, ...] = ()
    """The core's errata, by Arm's numbers."""
    memories: Annotated[dict[Name, Memory], _entries, Field(max_length=32)]
    application_memory: Name | None = None
    """Where the linker script puts .data, .bss and the stack. The first RAM, if not given."""
    dma: Annotated[dict[Name, DmaController], _entries, Field(max_length=32)] = Field(default_factory=dict)
    peripherals: Annotated[dict[Name, Peripheral], _entries, Field(max_length=_MOST_ENTRIES)] = Field(
        default_factory=dict
    )
    unused: Unused = Field(default_factory=Unused)
    qemu: Qemu | None = None
    renode: Renode | None = None
    defaults: dict[str, Any] = Field(default_factory=dict)
    """Compile options that apply unless the user gives others."""

    @property
    def cpu(self) -> Core:
        return CORES[self.core]

    @property
    def rams(self) -> dict[str, Memory]:
        """The RAMs, on-chip before external, then fastest first, then in the file's order."""
        fastest_first = sorted(self.memories.items(), key=lambda item: (item[1].external, -item[1].speed))
        return {name: memory for name, memory in fastest_first if memory.kind == "ram"}

    @property
    def flash(self) -> str:
        """The memory that holds the code."""
        return self._first("flash")

    @property
    def external_flashes(self) -> list[str]:
        flashes = [name for name, memory in self.memories.items() if memory.kind == "flash" and memory.external]
        return [name for name in flashes if name != self.flash]

    @property
    def second_core(self) -> str | None:
        return next((name for name, master in self.dma.items() if master.is_core), None)

    @property
    def main_ram(self) -> str:
        return self.application_memory or self._first("ram")

    @property
    def has_sections(self) -> bool:
        return self.memories[self.flash].linker_region is not None

    @property
    def caches_ram(self) -> bool:
        return any(map(self.is_cached, self.rams))

    @property
    def has_stm32_dcache(self) -> bool:
        return self.cache is not None and self.cache.driver == "stm32-dcache"

    @property
    def has_dma_on_request(self) -> bool:
        """Whether a plan uses DMA only if an option asks for it, since these chips have less RAM and fewer channels."""
        return any(each.driver in DRIVERS_ON_REQUEST for each in self.dma.values())

    def is_cached(self, memory: str) -> bool:
        if self.has_stm32_dcache:
            return self.memories[memory].external
        return self.cache is not None and self.memories[memory].cacheable

    def _first(self, kind: str) -> str:
        return next(name for name, memory in self.memories.items() if memory.kind == kind)

    @model_validator(mode="after")
    def _is_consistent(self) -> "Board":
        self._check_memories()
        for name, controller in self.dma.items():
            for memory in controller.reaches:
                if memory not in self.memories:
                    raise ValueError(f"dma.{name} reaches an unknown {memory!r}: {suggestion(memory, self.memories)}")
            holders = [
                key for key, memory in self.memories.items() if memory.address <= controller.address < memory.end
            ]
            if holders:
                raise ValueError(f"dma.{name} lies inside {holders[0]}: correct its address, or shorten that memory")
            twin = next(key for key, each in self.dma.items() if each.address == controller.address)
            if twin != name and controller.driver == self.dma[twin].driver != "custom":
                raise ValueError(f"dma.{twin} and dma.{name} have the same address: correct one")
        for name, peripheral in self.peripherals.items():
            if name in self.dma:
                raise ValueError(f"{name} is both a peripheral and a controller: rename one")
            if peripheral.streams and peripheral.request > 7:
                raise ValueError(f"peripherals.{name}: without a DMAMUX, the request is a channel from 0 to 7")
        if self.mpu is None and any(memory.external for memory in self.memories.values()):
            raise ValueError("external memory needs an mpu")
        if self.mpu is None and self.cache and self.second_core:
            raise ValueError("with a cache, a second core's mailboxes need an mpu")
        if ((self.dma and self.cache) or self.mpu or len(self.rams) > 1) and not self.has_sections:
            raise ValueError("with an MPU, several RAMs, or DMA and a cache, every memory needs a linker_region")
        return self

    def _check_memories(self) -> None:
        for kind in ("ram", "flash"):
            if not any(memory.kind == kind for memory in self.memories.values()):
                raise ValueError(f"memories needs one with 'kind: {kind}'")
        for name in self.memories:
            if name.endswith(("_uncached", "_write_through")):
                raise ValueError(f"rename the memory {name}: arenas take such names. --place sets how it is cached")
        by_address = sorted(self.memories.items(), key=lambda item: item[1].address)
        for (lower, below), (upper, above) in pairwise(by_address):
            if below.end > above.address:
                raise ValueError(f"memories {lower} (up to {below.end:#x}) and {upper} ({above.address:#x}) overlap")
        regions = [memory.linker_region for memory in self.memories.values()]
        if any(regions) and (not all(regions) or len(set(regions)) < len(regions)):
            raise ValueError("either each memory has a linker_region of its own, or none has one")
        if self.main_ram not in self.rams:
            raise ValueError(f"application_memory {self.main_ram!r} is no RAM: {suggestion(self.main_ram, self.rams)}")
