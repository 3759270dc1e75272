"""What the user reads about layers that cannot be compiled: which they are, and what to change."""

from collections import Counter
from collections.abc import Mapping, Sequence

from arenac.graph.tensor import NUMERIC_TYPES
from arenac.readers.refusals import PLAIN_NAME, refusal_text
from arenac.readers.tflite.nodes import Node, Subgraph

_SIZED_BY_DATA = ("WHERE", "UNIQUE", "NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", "SEGMENT_SUM")

Problems = Mapping[tuple[str, str], Sequence[Node]]
"""The nodes for each operator and reason."""


def without_reading(node: Node) -> str:
    name = node.custom_name
    if node.name in _SIZED_BY_DATA:
        return (
            "the shape of its output depends on the data, so no memory can be planned for it. "
            "Export a form of fixed size, such as tf.where(condition, x, y) in place of a boolean mask"
        )
    if name is None:
        binding = f"--custom {_word(node.name)}=kernel.c,reference.py"
        return f"this operator is not supported. Replace it, or bind it with {binding}"
    if name == "ethos-u":
        return "Vela compiled this model for an Ethos-U. Use the .tflite file that Vela was given"
    if name.startswith("Flex"):
        return (
            f"this Flex operator needs all of TensorFlow. Replace {name.removeprefix('Flex')!r} in the model with "
            "built-in operators, and export without SELECT_TF_OPS"
        )
    return f"it is a custom operator. Bind it to your own code with --custom {_word(name)}=kernel.c,reference.py"


def refusal(graph: Subgraph, problems: Problems) -> str:
    layers = {
        key: [(node.index, node.output.name if node.outputs else None) for node in nodes]
        for key, nodes in problems.items()
    }
    cut = _cut_before(graph, min(node.index for nodes in problems.values() for node in nodes))
    return refusal_text(graph.name, len({node.index for node in graph.nodes}), layers, cut)


def _cut_before(graph: Subgraph, index: int) -> str | None:
    sources = [tensor for node in graph.nodes if node.index == index for tensor in node.inputs]
    names = Counter(tensor.name for node in graph.nodes for tensor in node.outputs)
    for node in reversed(graph.nodes):
        for tensor in node.outputs:
            if tensor in sources and tensor.type in NUMERIC_TYPES and not node.once:
                is_handy = names[tensor.name] == 1 and PLAIN_NAME.fullmatch(tensor.name)
                return tensor.name if is_handy else str(node.index)
    return None


def _word(name: str) -> str:
    return name if PLAIN_NAME.fullmatch(name) else "NAME"
