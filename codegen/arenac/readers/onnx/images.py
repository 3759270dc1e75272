"""ONNX's images, which have their channels first and one or two more axes, and the windows that slide over them."""

from collections.abc import Sequence
from dataclasses import dataclass

from arenac.graph import Tensor
from arenac.graph.layer import UnsupportedError
from arenac.graph.tensor import Shape
from arenac.graph.window import MAX_EXTENT, Sliding, Slidings
from arenac.readers.onnx.values import Value, one_of
from arenac.support.units import divide_up, format_shape


def _channels_last(rank: int) -> Shape:
    return (0, *range(2, rank), 1)


def as_image(x: Value) -> Tensor:
    """As batch x height x width x channels. A sequence is one row."""
    if x.rank not in (3, 4):
        raise UnsupportedError(f"it must work in 1 or 2 dimensions (found {format_shape(x.shape)})")
    return x.network.renamed(x.laid_out(_channels_last(x.rank)), (x.shape[0], *in_two(x.shape[2:]), x.shape[1]))


def from_image(image: Tensor, like: Value) -> Value:
    shape = (image.shape[0], *image.shape[5 - like.rank :])
    return Value(like.network, like.network.renamed(image, shape), _channels_last(like.rank))


def in_two(sizes: Sequence[int]) -> Shape:
    return (1, *sizes)[-2:]


@dataclass(frozen=True)
class Sweep:
    """A window's way along one axis."""

    size: int
    stride: int
    dilation: int
    before: int
    after: int
    outputs: int
    beyond: int
    """How far the last window reaches past the input. With ceil_mode, that can be more than `after`."""

    @property
    def extent(self) -> int:
        return (self.size - 1) * self.dilation + 1

    @property
    def is_usual(self) -> bool:
        """Its border is no wider than one that keeps the size, which every kernel can supply itself."""
        return self.before <= (self.extent - 1) // 2 and self.beyond <= self.extent // 2


def by_axis(given: Sequence[int] | None, default: int, count: int, what: str, least: int = 1) -> list[int]:
    values = list(given or [default] * count)
    if len(values) != count or not all(least <= each <= MAX_EXTENT for each in values):
        raise UnsupportedError(f"it needs {count} {what} of {least} to {MAX_EXTENT:,} (found {values[:8]})")
    return values


def padding_mode(auto_pad: str) -> str:
    return one_of(auto_pad or "NOTSET", "auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def sweeps_over(
    x: Value,
    sizes: Sequence[int],
    strides: Sequence[int] | None,
    dilations: Sequence[int] | None,
    pads: Sequence[int] | None,
    auto_pad: str,
    ceil_mode: int = 0,
) -> list[Sweep]:
    count, mode, sweeps = x.rank - 2, padding_mode(auto_pad), []
    borders = by_axis(pads, 0, 2 * count, "pads", 0)
    given = (
        by_axis(sizes, 0, count, "window sizes"),
        by_axis(strides, 1, count, "strides"),
        by_axis(dilations, 1, count, "dilations"),
    )
    for length, size, stride, dilation, before, after in zip(
        x.shape[2:], *given, borders[:count], borders[count:], strict=True
    ):
        extent = (size - 1) * dilation + 1
        if mode != "NOTSET":
            total = max((divide_up(length, stride) - 1) * stride + extent - length, 0) * (mode != "VALID")
            before = (total + (mode == "SAME_LOWER")) // 2
            after = total - before
        room = length + before + after - extent
        outputs = room // stride + 1
        if ceil_mode and room % stride and outputs * stride < length + before and mode == "NOTSET":
            outputs += 1
        if outputs < 1:
            raise UnsupportedError(f"its window of {extent} is larger than its input of {format_shape(x.shape)}")
        beyond = max((outputs - 1) * stride + extent - before - length, 0)
        sweeps.append(Sweep(size, stride, dilation, before, after, outputs, beyond))
    if any(borders) and borders != [each.before for each in sweeps] + [each.after for each in sweeps]:
        raise UnsupportedError(f"its pads differ from those that {mode} gives")
    return sweeps


def slidings_of(sweeps: Sequence[Sweep], is_padded: bool) -> Slidings:
    """`is_padded` says that the input already has its border."""
    found = [
        Sliding(each.stride, each.dilation, (0, 0) if is_padded else (each.before, each.beyond)) for each in sweeps
    ]
    return (Sliding(1, 1, (0, 0)), *found)[-2], found[-1]


def bordered(x: Value, sweeps: Sequence[Sweep], fill: float = 0) -> Value:
    return x.padded([(0, 0), (0, 0), *((each.before, each.beyond) for each in sweeps)], fill)


def channels_last(x: Value) -> Value:
    return Value(x.network, x.laid_out(_channels_last(x.rank)), _channels_last(x.rank))
