"""The C names of the things in a plan. Every external one starts with the model's name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from arenac.compilation import Compilation, SharedArena
from arenac.kernels import Kernel
from arenac.plan import Plan
from arenac.plan.buffers import Address, Arena, Buffer, Role, Zone
from arenac.plan.steps import Channel
from arenac.plan.tensors import layer_name

# The assembler gives sections that start like this a meaning, or usual scripts take them with a rule such as *(.text*).
_CLAIMED_SECTIONS = re.compile(
    r"text|(ro|s|t)?data|[st]?bss|(pre)?init_array|fini_array|noinit|note|rel|stab|z?debug|eh_frame|ccmram|ramfunc",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Names:
    model: str
    plan: Plan
    shared: Mapping[Zone, SharedArena] = field(default_factory=dict)

    @classmethod
    def of(cls, compilation: Compilation) -> "Names":
        return cls(compilation.options.name, compilation.plan, compilation.shared_arenas)

    def arena(self, zone: Zone) -> str:
        """The arena's symbol. A shared arena's includes its size, so models that disagree on it fail to link."""
        if zone in self.shared:
            return f"arenac_shared_{zone.memory}_{self.shared[zone].size}"
        return f"{self.model}_arena_{zone.name}"

    def arena_bytes(self, arena: Arena) -> int:
        return self.shared[arena.zone].size if arena.zone in self.shared else arena.size

    def base_macro(self, zone: Zone) -> str:
        return f"IN_{zone.name.upper()}"

    def section(self, symbol: str) -> str | None:
        if not self.plan.board.has_sections:
            return None
        return f".arenac_{symbol}" if _CLAIMED_SECTIONS.match(symbol) else f".{symbol}"

    @property
    def weights(self) -> str:
        return f"{self.model}_weights"

    @property
    def image(self) -> str:
        return f"{self.model}_image"

    def code(self, memory: str) -> str:
        return f"{self.model}_code_{memory}"

    def constant(self, buffer: Buffer) -> str:
        return f"{self.model}_{buffer.name}"

    def layer(self, kernel: Kernel) -> str:
        return f"{self.model}_{layer_name(kernel)}"

    def channel(self, channel: Channel) -> str:
        """The channel's name without the model's prefix, which the DMA_START and DMA_WAIT macros add."""
        kinds = {"stm32-stream": "stream", "second-core": "mailbox"}
        kind = kinds.get(self.plan.board.dma[channel.controller].driver, "channel")
        return f"{channel.controller}_{kind}_{channel.number}"

    def in_zone(self, zone: Zone, offset: int) -> str:
        return f"{self.base_macro(zone)}({offset:#06x})"

    def in_arena(self, address: Address) -> str:
        home = self.plan.homes[address.buffer]
        return self.in_zone(home.zone, address.offset + home.offset)

    def address(self, address: Address, slot: str | None = None) -> str:
        """The C expression for an address. `slot` overrides the name of the pointer to the current slot."""
        buffer, image = address.buffer, self.plan.image
        if buffer.role == Role.EXTERNAL:
            base = "slot->far_end"
        elif buffer.slots > 1:
            base = slot or buffer.name
        elif image and buffer in image.offsets:
            return self.in_zone(Zone(image.memory), address.offset + image.offsets[buffer])
        elif buffer.constant:
            base = self.constant(buffer)
            if address.offset != 0 and buffer.constant.data.itemsize > 1:
                base = f"(const int8_t *){base}"
        else:
            return self.in_arena(address)
        return base if address.offset == 0 else f"{base} + {address.offset}"
