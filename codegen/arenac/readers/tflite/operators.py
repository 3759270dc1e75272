"""The table of TFLite's operators, and how one node is read by it."""

from collections.abc import Mapping
from contextlib import suppress

from arenac.graph.custom import Binding
from arenac.graph.layer import UnsupportedError
from arenac.graph.tensor import STORED_TYPES
from arenac.readers.layers import Built
from arenac.readers.tflite.arithmetic import ARITHMETIC
from arenac.readers.tflite.audio import AUDIO
from arenac.readers.tflite.custom import DETECTION, bound_reading
from arenac.readers.tflite.decoding import DECODE
from arenac.readers.tflite.lstm import LSTM
from arenac.readers.tflite.movement import MOVEMENTS
from arenac.readers.tflite.nodes import CUSTOM, Node
from arenac.readers.tflite.recurrent import RECURRENT
from arenac.readers.tflite.refusals import without_reading
from arenac.readers.tflite.spectra import COMPLEX, SPECTRA, has_spectra, read_on_spectra, with_spectra
from arenac.readers.tflite.variables import CIRCULAR_BUFFER, VARIABLES

READINGS = {
    **ARITHMETIC,
    **AUDIO,
    **MOVEMENTS,
    **RECURRENT,
    **SPECTRA,
    **VARIABLES,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": LSTM,
    f"{CUSTOM}'CIRCULAR_BUFFER'": CIRCULAR_BUFFER,
    f"{CUSTOM}'TFLite_Detection_PostProcess'": DETECTION,
    f"{CUSTOM}'TFLM_DECODE'": DECODE,
}


def read_node(node: Node, bindings: Mapping[str, Binding]) -> Built:
    """The user's binding for a built-in operator takes the layers that arenac cannot."""
    if has_spectra(node := with_spectra(node)) and node.name not in SPECTRA:
        return read_on_spectra(node)
    reading, binding = READINGS.get(node.name), bindings.get(node.custom_name or node.name)
    if reading is None and binding is None:
        raise UnsupportedError(without_reading(node))
    own_type = "resource" if node.name in VARIABLES else COMPLEX if node.name in SPECTRA else None
    for tensor in filter(None, (*node.inputs, *node.outputs)):
        if tensor.type not in (*STORED_TYPES, own_type):
            raise UnsupportedError(f"its tensors must hold integers, floats or bool (found {tensor.type})")
    if reading:
        with suppress(*[UnsupportedError] * bool(binding)):
            return reading.read(node)
    assert binding is not None
    return bound_reading(binding).read(node)
