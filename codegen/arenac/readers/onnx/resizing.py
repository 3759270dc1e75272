"""Reads Resize and Upsample. Where each output lies in the input is worked out here, and becomes a table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from arenac.graph import Array, Operator, resize
from arenac.graph.layer import Layer, UnsupportedError
from arenac.graph.resize import WEIGHT_BITS, Resize, Sampling
from arenac.graph.rules import require_input_scale
from arenac.graph.tensor import Shape, with_extent
from arenac.graph.window import MAX_EXTENT
from arenac.readers.onnx import images
from arenac.readers.onnx.pools import by_stored_values
from arenac.readers.onnx.products import product
from arenac.readers.onnx.values import Value, integer_list, one_of

_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def _sampled(is_bilinear: bool, layer: Layer, size: Shape, *places: Array) -> Operator:
    require_input_scale(layer)

    def sampling(along: Array, last: int) -> Sampling:
        inside = np.clip(along, 0, last)
        if layer.output.type == "float32" and is_bilinear:
            return Sampling(np.floor(inside).astype(np.int64), (inside % 1).astype(np.float32), last)
        positions, weights = np.divmod(np.round(inside * 2**WEIGHT_BITS).astype(np.int64), 2**WEIGHT_BITS)
        return Sampling(positions, weights, last)

    y, x = (sampling(along, layer.input(0).shape[axis] - 1) for axis, along in enumerate(places, 1))
    return Resize(*layer.head(), is_bilinear, y, x)


_NEAREST = replace(resize.NEAREST, build=partial(_sampled, False))
_BILINEAR = replace(resize.BILINEAR, build=partial(_sampled, True))


def _places(mode: str, inputs: int, outputs: int, scale: float) -> Array:
    """In single precision, as ONNX Runtime decides which pixel is the nearest."""
    at, factor = np.arange(outputs, dtype=np.float32), np.float32(scale)
    centred = (at + 0.5) / factor - 0.5
    choices = {
        "half_pixel": centred,
        "half_pixel_symmetric": centred + np.float32(inputs / 2 * (1 - outputs / (inputs * scale))),
        "pytorch_half_pixel": centred * (outputs > 1),
        "align_corners": at * (inputs - 1) / np.float32(max(outputs - 1, 1)),
        "asymmetric": at / factor,
        "tf_half_pixel_for_nn": (at + 0.5) / factor,
    }
    return np.asarray(choices[one_of(mode, "coordinate_transformation_mode", *choices)], np.float64)


def _interpolated(x: Value, places: dict[int, Array], is_linear: bool) -> Value:
    """`places` has the axes that change."""
    definition, network = _BILINEAR if is_linear else _NEAREST, x.network
    if x.rank == 4 and ({*places} <= {2, 3} or {*places} == {1, 2}):
        first = x if {*places} <= {2, 3} else x.transposed((0, 3, 1, 2))
        y, across = (places.get(axis - (first is not x), np.arange(first.shape[axis])) for axis in (2, 3))
        result = images.from_image(
            network.emit(definition, [images.as_image(first)], (y.size, across.size), y, across), x
        )
        return result if first is x else result.transposed((0, 2, 3, 1))
    for axis, along in places.items():
        place, shape = x.places[axis], x.tensor.shape
        image = network.renamed(x.tensor, (1, math.prod(shape[:place]), shape[place], math.prod(shape[place + 1 :])))
        image = network.emit(definition, [image], (image.shape[1], along.size), np.arange(image.shape[1]), along)
        x = replace(x, tensor=network.renamed(image, with_extent(shape, place, along.size)))
    return x


def _filter_matrix(places: Array, inputs: int, stretch: float, cubic: float | None, excludes_outside: bool) -> Array:
    """Each output's weights, by input. `stretch` widens the filter, against aliasing."""
    reach = math.ceil(stretch * (1 if cubic is None else 2))
    taps = np.floor(places).astype(np.int64)[:, None] + np.arange(1 - reach, reach + 1)
    far = np.abs(taps - places[:, None]) / stretch
    weights = np.maximum(1 - far, 0)
    if cubic is not None:
        outer = cubic * (((far - 5) * far + 8) * far - 4) * (far < 2)
        weights = np.where(far <= 1, ((cubic + 2) * far - cubic - 3) * far**2 + 1, outer)
    if excludes_outside:
        weights *= (taps >= 0) & (taps < inputs)
    matrix = np.zeros((inputs, places.size))
    np.add.at(
        matrix, (np.clip(taps, 0, inputs - 1), np.arange(places.size)[:, None]), weights / weights.sum(1, keepdims=True)
    )
    return matrix


def _targets(
    x: Value, scales: Any, sizes: Value | None, axes: Sequence[int], policy: str
) -> dict[int, tuple[int, float]]:
    """Each axis's new extent, and its scale."""
    extents = [x.shape[axis] for axis in axes]
    if sizes and sizes.size:
        outputs = integer_list(sizes, "the sizes")
        factors = [new / old for new, old in zip(outputs, extents, strict=True)]
        if one_of(policy, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller") != "stretch":
            factors = [(min if policy == "not_larger" else max)(factors)] * len(axes)
            outputs = [int(factors[0] * old + 0.5) for old in extents]
    else:
        factors = np.ravel(scales.known("the scales") if isinstance(scales, Value) else scales).tolist()
        outputs = [int(np.float32(old) * np.float32(factor)) for old, factor in zip(extents, factors, strict=True)]
    changed = {axis: (new, factor) for axis, new, factor in zip(axes, outputs, factors, strict=True) if factor != 1}
    if not all(0 < new <= MAX_EXTENT and x.shape[axis] <= MAX_EXTENT for axis, (new, _) in changed.items()):
        raise UnsupportedError(f"it needs sizes of 1 to {MAX_EXTENT:,} (found {extents} to {outputs})")
    return changed


def _upsample(x: Value, scales: Value | Sequence[float], *, mode: str = "nearest") -> Value:
    targets = _targets(x, scales, None, range(x.rank), "stretch")
    places = {axis: _places("asymmetric", x.shape[axis], *target) for axis, target in targets.items()}
    if one_of(mode, "mode", "nearest", "linear", "bilinear") == "nearest":
        places = {axis: (np.ceil if targets[axis][1] < 1 else np.floor)(along) for axis, along in places.items()}
    return _resampled(x, places, mode != "nearest")


def _resampled(x: Value, places: dict[int, Array], is_linear: bool) -> Value:
    if not places:
        return x
    return (
        _interpolated(x, places, True)
        if is_linear
        else by_stored_values(x, lambda real: _interpolated(real, places, False))
    )


def _resize(
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Value:
    """Not `tf_crop_and_resize`. Cubic and antialiased resizing runs as a dense layer for each axis"""
    if x.network.origin.opset < 11 and roi:  # later, roi and extrapolation_value are only for tf_crop_and_resize
        return _upsample(x, roi, mode=mode)
    targets = _targets(x, scales, sizes, list(map(x.axis, axes or range(x.rank))), keep_aspect_ratio_policy)
    _places(coordinate_transformation_mode, 1, 1, 1)
    places = {axis: _places(coordinate_transformation_mode, x.shape[axis], *target) for axis, target in targets.items()}
    if one_of(mode, "mode", "nearest", "linear", "cubic") == "nearest":
        rounding = _ROUNDINGS[one_of(nearest_mode, "nearest_mode", *_ROUNDINGS)]
        return _resampled(x, {axis: rounding(along) for axis, along in places.items()}, False)
    stretches = {axis: max(1 / scale, 1) if antialias else 1 for axis, (_, scale) in targets.items()}
    if mode == "linear" and max(stretches.values(), default=1) == 1:
        return _resampled(x, places, True)
    for axis, along in places.items():
        x.network.pay(x.shape[axis] * along.size)
        cubic = cubic_coeff_a if mode == "cubic" else None
        matrix = _filter_matrix(along, x.shape[axis], stretches[axis], cubic, bool(exclude_outside))
        x = product(x.swapped(axis, -1), x.constant(matrix)).swapped(axis, -1)
    return x


RESIZING: dict[str, Callable[..., Any]] = {"Resize": _resize, "Upsample": _upsample}
