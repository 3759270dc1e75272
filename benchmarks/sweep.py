"""Compares both back ends on seeded layers of many shapes, and exits with 1 if a native one is slower.

Usage: python benchmarks/sweep.py --cmsis-nn DIR [--board BOARD] [--optimize GOAL] [--type TYPE] [--seed N] [--count N]
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from measuring import BOARDS, compare
from speed import print_layers

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "helpers"))
from nets import Net
from nets_weighted import FORMATS, TypedNet, conv, dense, depthwise

_ENOUGH_FOR_WHOLE_LAYERS = 1 << 30
_ROUND = [*["conv"] * 3, "conv 3x3", *["depthwise"] * 3, "dense", "dense", "max", "average", "add", "softmax"]
_TYPED_ROUND = ["conv", "conv", "depthwise", "dense"]


def random_layer(net, kind):
    """Returns the layer's output, and words for it."""
    channels = net.pick(1, 3, 8, 16, 32, 64, net.between(2, 20), net.between(20, 100))
    size = net.pick((3, 3), (3, 3), (1, 1), (5, 5), (net.between(1, 7), net.between(1, 7)), (1, net.between(2, 9)))
    window = {"size": size, "stride": net.pick((1, 1), (1, 1), (2, 2), (net.between(1, 3), net.between(1, 3)))}
    window["padding"] = net.pick("SAME", "VALID")
    dilation = net.pick((1, 1), (1, 1), (1, 1), (2, 2), (1, 3)) if kind in ("conv", "depthwise") else (1, 1)
    height, width = ((n - 1) * apart + net.between(3, 16) for n, apart in zip(size, dilation, strict=True))
    activation = {"fused_activation_function": net.pick("NONE", "RELU", "RELU6")}
    outputs, multiplier = net.pick(8, 16, 32, net.between(1, 70)), net.pick(1, 1, 1, 2, 3, 8)
    if kind == "conv 3x3":  # the shapes that Winograd takes
        x = net.input(1, net.between(4, 21), net.between(4, 21), 4 * net.between(1, 12))
        return net.conv(x, 4 * net.between(1, 12), padding=window["padding"], **activation), window["padding"]
    if kind in ("dense", "softmax"):
        x = net.input(net.pick(1, 1, net.between(2, 9)), net.between(8, 900 if kind == "dense" else 300))
        return (net.dense(x, outputs, per_channel=False, **activation) if kind == "dense" else net.softmax(x)), ""
    x, words = net.input(1, height, width, channels), f"{window} dilation {dilation}"
    if kind == "conv":
        return net.conv(x, outputs, dilation=dilation, **window, **activation), words
    if kind == "depthwise":
        return net.depthwise(x, multiplier, dilation=dilation, **window, **activation), words
    if kind == "add":
        return net.add(x, net.input(*x.shape), **activation), ""
    return net.pool(x, kind.upper(), **window), words


def typed_layer(net, kind):
    """For the types beside int8."""
    return {"conv": conv, "depthwise": depthwise, "dense": dense}[kind](net), ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cmsis-nn", required=True)
    parser.add_argument("--board", action="append", choices=BOARDS, help="default: all four")
    parser.add_argument("--optimize", default="balanced")
    parser.add_argument("--type", default="int8", choices=FORMATS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=10, help="rounds of 13 layers, or of 4 for another type")
    parser.add_argument("--layers", action="store_true", help="a table of all layers too")
    arguments = parser.parse_args()
    net, kinds, make = Net(arguments.seed), _ROUND * arguments.count, random_layer
    if arguments.type != "int8":
        net, kinds, make = TypedNet(arguments.seed), _TYPED_ROUND * arguments.count, typed_layer
        net.format = arguments.type
    boards, slower = arguments.board or BOARDS, 0
    outputs, words = zip(*(make(net, kind) for kind in kinds), strict=True)
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor() as pool:
        model = net.save(Path(folder, "sweep.tflite"), *outputs)
        run = partial(
            compare, model, cmsis_nn=arguments.cmsis_nn, optimize=arguments.optimize, ram=_ENOUGH_FOR_WHOLE_LAYERS
        )
        for board, (library, native) in zip(boards, pool.map(run, boards), strict=True):
            if arguments.layers:
                print_layers(board, board, library, native)
            ratios, bases = defaultdict(list), library.library_costs
            for kind, text, layer, cost in zip(kinds, words, native.layers, native.cost, strict=True):
                if (base := bases.get(layer["index"])) is None:
                    continue
                ratios[kind].append(base / cost)
                if cost > base:
                    slower += 1
                    shapes = f"{layer['input_shapes'][0]} -> {layer['output_shape']}"
                    print(f"SLOWER on {board}: {base:,} against {cost:,}, {layer['kernel']} {kind} {shapes} {text}")
            means = (f"{kind} {geometric_mean(each):.1f} (least {min(each):.2f})" for kind, each in ratios.items())
            print(f"{board}: {', '.join(means)}")
    return bool(slower)


if __name__ == "__main__":
    sys.exit(main())
