"""Random layers with state."""

import math

import numpy as np

from nets import Net
from tflite_writer import Tensor

FLOAT_ACTIVATIONS = ("TANH", "NONE", "RELU", "RELU6", "RELU_N1_TO_1")


class StateNet(Net):
    def values(self, shape, kind, spread=1.0):
        if kind == "float32":
            return Tensor(tuple(shape), kind)
        if kind == "int16":
            return Tensor(tuple(shape), kind, spread * self.rng.uniform(0.8, 1.3) / 32768)
        return self.activation(shape, spread * self.rng.uniform(0.8, 1.3) / 128, zero_point=self.between(-30, 30))

    def source(self, shape, kind):
        self.inputs.append(self.values(shape, kind, 2))
        return self.inputs[-1]

    def weights(self, shape, kind, gain=2.0):
        """Sums over the last axis come out at about `gain` times their inputs."""
        largest = gain * self.rng.uniform(0.5, 1.5) * math.sqrt(3 / shape[-1])
        if kind == "float32":
            return Tensor(shape, kind, data=self.rng.uniform(-largest, largest, shape))
        top = np.iinfo(kind).max
        return Tensor(shape, kind, largest / top, data=self.rng.integers(-top, top + 1, shape))

    def bias(self, count, kind, scale=None):
        reals = self.rng.uniform(-1, 1, count)
        return Tensor((count,), kind, scale, data=reals / (scale or 1))

    def sequence(self, kind, depth=None):
        time_major, batches, steps = self.pick(False, True), self.pick(1, 1, 2, 3), self.between(1, 6)
        depth = depth or self.between(1, 40)
        return self.source((steps, batches, depth) if time_major else (batches, steps, depth), kind), time_major

    def lstm(self, x, units, time_major=False, weights=None, variants=(), gain=2.0, **options):
        """`variants` may hold coupled, peepholes, projection and norms."""
        is_float, batches = x.type == "float32", x.shape[time_major]
        weights = weights or ("float32" if is_float else "int8")
        outputs = self.between(1, 9) if "projection" in variants else units
        output = self.values((*x.shape[:2], outputs), x.type)
        hidden = Tensor((batches, outputs), x.type, output.scale, output.zero_point, is_variable=True)
        cell = Tensor((batches, units), "float32" if is_float else "int16", is_variable=True)
        cell.scale = None if is_float else 2.0 ** self.between(-15, -9)
        from_input = [self.weights((units, x.shape[2]), weights, gain) for _ in range(4)]
        from_hidden = [self.weights((units, outputs), weights, 1) for _ in range(4)]
        bias_type = {"int8": "int32", "int16": "int64"}.get(x.type, x.type)
        biases = [self.bias(units, bias_type, None if is_float else x.scale * each.scale) for each in from_input]

        def optional(variant, *shapes):
            return [self.weights(shape, "float32") if variant in variants else None for shape in shapes]

        peepholes, norms = optional("peepholes", *[(units,)] * 3), optional("norms", *[(units,)] * 4)
        projection = optional("projection", (outputs, units), (outputs,))
        projection[1] = self.pick(projection[1], None)
        for gates in (from_input, from_hidden, peepholes, biases, norms) if "coupled" in variants else ():
            gates[0] = None
        inputs = [x, *from_input, *from_hidden, *peepholes, *biases, *projection, hidden, cell, *norms]
        options = {"fused_activation_function": "TANH", "time_major": time_major, **options}
        return self.node(
            "UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, output, table="UnidirectionalSequenceLSTMOptions", **options
        )

    def svdf(self, x, units, rank, memory, kind, state_zero_point=0, **options):
        is_float, filters = kind == "float32", units * rank
        state = self.values((x.shape[0], filters * memory), kind, 4)
        state.is_variable, state.zero_point = True, state_zero_point
        feature, time = self.weights((filters, x.shape[1]), x.type, 1.5), self.weights((filters, memory), kind, 1)
        if kind == "int16":  # small enough for sums of 32 bits
            time.data, time.scale = time.data // 32, time.scale * 32
        bias = self.bias(units, "float32") if is_float else self.bias(units, "int32", state.scale * time.scale)
        output = self.values((x.shape[0], units), x.type, 4)
        return self.node("SVDF", [x, feature, time, bias, state], output, table="SVDFOptions", rank=rank, **options)

    def handle(self, name):
        return self.node(
            "VAR_HANDLE", [], Tensor((), "resource"), table="VarHandleOptions", shared_name=name, container=""
        )

    def read(self, handle, like):
        return self.node("READ_VARIABLE", [handle], self.like(like, like.shape))

    def assign(self, handle, value):
        self.node("ASSIGN_VARIABLE", [handle, value], [])


def _lstm(kind):
    def family(net):
        x, time_major = net.sequence(kind, net.pick(None, None, None, 600))
        gain = 2 if kind == "float32" else net.pick(2, 2, 12)
        return net.lstm(x, net.between(1, 20), time_major, gain=gain, cell_clip=net.pick(0, 10, 0.6))

    return family


def _lstm_variant(net):
    x, time_major = net.sequence("float32")
    variants = [each for each in ("coupled", "peepholes", "projection", "norms") if net.pick(False, True)]
    options = {"cell_clip": net.pick(3, 0.6), "proj_clip": net.pick(0, 0.5)}
    options["fused_activation_function"] = net.pick("TANH", "TANH", "RELU6", "RELU_N1_TO_1")
    return net.lstm(x, net.between(6, 20), time_major, variants=variants, **options)


def _rnn(net):
    (x, time_major), units = net.sequence("float32"), net.between(1, 20)
    batches, name, options = (
        x.shape[time_major],
        "UNIDIRECTIONAL_SEQUENCE_RNN",
        {"table": "SequenceRNNOptions", "time_major": time_major},
    )
    if net.pick(False, True):
        x.shape, name, options = (batches, x.shape[2]), "RNN", {"table": "RNNOptions"}
    weights = [net.weights((units, x.shape[-1]), "float32"), net.weights((units, units), "float32", 0.5)]
    inputs = [x, *weights, net.bias(units, "float32"), Tensor((batches, units), "float32", is_variable=True)]
    output = Tensor((*x.shape[:-1], units), "float32")
    return net.node(name, inputs, output, fused_activation_function=net.pick(*FLOAT_ACTIVATIONS), **options)


def _svdf(kind):
    def family(net):
        x = net.source((net.pick(1, 1, 2, 3), net.between(1, 40)), "float32" if kind == "float32" else "int8")
        sizes = net.between(1, 14), net.between(1, 3), net.between(1, 9)
        zero_point = net.pick(0, net.between(-20, 20)) if kind == "int8" else 0
        activation = net.pick(*FLOAT_ACTIVATIONS) if kind == "float32" else net.pick("NONE", "RELU")
        output = net.svdf(x, *sizes, kind, zero_point, fused_activation_function=activation)
        if kind != "float32":  # TFLite Micro applies no activation, and lets a full state with a zero point wrap
            output.zero_point = -128 if activation == "RELU" else output.zero_point
            state, bias = net.nodes[-1][1][4], net.nodes[-1][1][3]
            state.scale, bias.scale = (each.scale * (3 if zero_point else 1) for each in (state, bias))
        return output

    return family


def _delay(net):
    """Gives its input of two runs ago."""
    x = net.source([net.between(1, 5) for _ in range(net.between(1, 4))], net.pick("int8", "int16", "float32"))
    newer, older = (net.handle(f"{name} {len(net.inputs)}") for name in ("newer", "older"))
    output = net.read(older, x)
    net.assign(older, net.read(newer, x))
    net.assign(newer, x)
    return output


def _circular_buffer(net):
    x = net.source((1, 1, net.between(1, 3), net.between(1, 9)), "int8")
    output = net.like(x, (1, net.between(1, 6), *x.shape[2:]))
    output.is_variable = True
    return net.node("CUSTOM", [x], output, custom="CIRCULAR_BUFFER", cycles_max=1)


INTEGER_FAMILIES = {
    **{f"lstm_{kind}": _lstm(kind) for kind in ("int8", "int16")},
    **{f"svdf_{kind}": _svdf(kind) for kind in ("int8", "int16")},
    "circular_buffer": _circular_buffer,
}
MICRO_FAMILIES = INTEGER_FAMILIES | {"lstm_float": _lstm("float32"), "svdf_float": _svdf("float32"), "delay": _delay}
FAMILIES = MICRO_FAMILIES | {"lstm_variant": _lstm_variant, "rnn": _rnn}


def state_zoo(path, families, count, seed):
    net = StateNet(seed)
    return net.save(path, *(FAMILIES[family](net) for family in families for _ in range(count)))
