"""LiteRT's rounding of int8 dense layers: it multiplies each sum by a double, and rounds once."""

from dataclasses import replace

from arenac.graph.accumulation import IntegerArithmetic, Rounding
from arenac.graph.convolution import Dense
from arenac.graph.model import Model, Operator

_LARGEST_FACTOR = 128
"""From here on, nothing is shifted right, so TFLite Micro rounds only once too."""


def with_litert_rounding(model: Model) -> Model:
    def rounded(op: Operator) -> Operator:
        if isinstance(op, Dense) and op.output.type == "int8" and isinstance(how := op.arithmetic, IntegerArithmetic):
            return (
                replace(op, arithmetic=replace(how, rounding=Rounding.ONCE))
                if how.factors.max() < _LARGEST_FACTOR
                else op
            )
        return op

    return replace(model, nodes=tuple(map(rounded, model.nodes)))
