"""The message that lists the layers that cannot be compiled."""

import re
from collections.abc import Mapping, Sequence

PLAIN_NAME = re.compile(r"\w[\w/:.-]{0,79}")
"""A name that any shell takes as it is."""
_LISTED_LAYERS = 12
_LISTED_REASONS = 50

_Refused = Sequence[tuple[int, str | None]]
"""Each layer's number, and the name of its output."""


def refusal_text(model: str, total: int, problems: Mapping[tuple[str, str], _Refused], cut: str | None) -> str:
    """`problems` has the layers for each operator and reason. `cut` ends the model before the first of them."""
    refused = {number for layers in problems.values() for number, _ in layers}
    lines = [f"{model} cannot be compiled: {len(refused)} of its {total} layers are not supported"]
    for (operator, problem), layers in list(problems.items())[:_LISTED_REASONS]:
        lines.append(f"  {operator}, {_layers(layers)}: {problem}")
    if len(problems) > _LISTED_REASONS:
        lines.append(f"  and {len(problems) - _LISTED_REASONS} more reasons")
    if cut is not None:
        lines.append(f"  To compile what comes before layer {min(refused)}: --cut-at {cut}")
    return "\n".join(lines)


def _layers(layers: _Refused) -> str:
    numbers, name = list(dict.fromkeys(str(number) for number, _ in layers)), layers[0][1]
    more = f" and {len(numbers) - _LISTED_LAYERS} more" if len(numbers) > _LISTED_LAYERS else ""
    named = "" if name is None else f" ({name[-80:]!r}{', ...' * (len(numbers) > 1)})"
    return f"layer{'s' * (len(numbers) > 1)} {', '.join(numbers[:_LISTED_LAYERS])}{more}{named}"
