"""Small ONNX models in onnx's text form, with seeded weights, and ONNX Runtime as their oracle."""

import re

import numpy as np
import onnx
from onnx import numpy_helper

from arenac.passes import simplify
from arenac.readers import read_model
from arenac.reference import evaluate, sample_inputs

_WEIGHTS = re.compile(r"\$(\d+(?:x\d+)*)")
_LITERALS = re.compile(r"\$(\w*)\[([^\]]*)\]")


def onnx_model(inputs, body, outputs="y", opset=17, functions=""):
    """In the body, $8x3 is random floats, $[1, 2] is int64, and $float32[1] is of that type."""
    rng, constants = np.random.default_rng(0), []

    def constant(values):
        constants.append(numpy_helper.from_array(values, f"c{len(constants)}"))
        return constants[-1].name

    def weights(match):
        shape = tuple(map(int, match[1].split("x")))
        return constant((rng.uniform(-1, 1, shape) / np.sqrt(np.prod(shape[1:][-3:]))).astype(np.float32))

    def literal(match):
        values = np.array([float(each) for each in match[2].split(",") if each.strip()]).astype(match[1] or "int64")
        return constant(values.reshape(()) if match[1] and "," not in match[2] else values)

    body = _LITERALS.sub(literal, _WEIGHTS.sub(weights, body)).replace(";", "\n")
    imports = f'"": {opset}, "com.microsoft": 1, "ai.onnx.ml": 1, "local": 1'
    model = onnx.parser.parse_model(
        f"<ir_version: 9, opset_import: [{imports}]> g ({inputs}) => ({outputs}) {{{body}}}{functions}"
    )
    model.graph.initializer.extend(constants)
    return model


def save(model, folder, name="m.onnx"):
    onnx.save(model, folder / name)
    return folder / name


def runtime_session(path):
    """Without optimisations, so that the file means just what its nodes say."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options)


def beside_the_runtime(path, samples=None):
    """The simplified model, and each of its outputs with ONNX Runtime's."""
    model, session, pairs = simplify(read_model(path), for_library=False), runtime_session(path), []
    for inputs in samples or [sample_inputs(model, number) for number in range(2)]:
        values, wanted = evaluate(model, inputs), session.run(None, dict(zip(model.input_names, inputs, strict=True)))
        pairs += zip(map(values.__getitem__, model.outputs), wanted, strict=True)
    assert [(got.shape, got.dtype) for got, _ in pairs] == [(want.shape, want.dtype) for _, want in pairs]
    return model, pairs


def quantized(path, form="QDQ", activations="QInt8", weights="QInt8", **options):
    """By ONNX Runtime, calibrated on the seeded inputs."""
    from onnxruntime import quantization

    model, target = read_model(path), path.with_name("quantized.onnx")
    feeds = iter([dict(zip(model.input_names, sample_inputs(model, number), strict=True)) for number in range(4)])

    class Feeds(quantization.CalibrationDataReader):
        def get_next(self):
            return next(feeds, None)

    types = {"activation_type": quantization.QuantType[activations], "weight_type": quantization.QuantType[weights]}
    quantization.quantize_static(path, target, Feeds(), quantization.QuantFormat[form], **types, **options)
    return target


IMAGE = "float[1,3,12,12] x"
_STEM = "a = Conv<pads=[1,1,1,1]>(x, $8x3x3x3, $8);"
_VARIANCE = "$float32[1,2,3,4,1,2,3,4]"
_STEP = "step (int64 i, bool on, float[1,4] h) => (bool more, float[1,4] next, float[1,4] row)"

# Each is the inputs, the nodes, and perhaps the outputs and the opset.
CONVOLUTIONAL = {
    "residual": (
        IMAGE,
        f"""{_STEM} n = BatchNormalization(a, $8, $8, $8, {_VARIANCE}); b = Relu(n)
        c = Conv<pads=[1,1,1,1], group=8>(b, $8x1x3x3, $8); d = Clip(c, $float32[0], $float32[6])
        e = Conv(d, $8x8x1x1); f = Add(b, e); g = MaxPool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(f)
        h = Conv<pads=[1,1,1,1], strides=[2,2]>(g, $4x8x3x3, $4); i = Flatten(h); j = Gemm<transB=1>(i, $5x36, $5)
        y = Softmax(j)""",
    ),
    "excitation": (
        IMAGE,
        f"""{_STEM} b = GlobalAveragePool(a); c = Conv(b, $8x8x1x1, $8); d = Sigmoid(c); e = Mul(a, d)
        f = AveragePool<kernel_shape=[2,2], strides=[2,2]>(e); g = LeakyRelu(f); h = Conv<group=2>(g, $4x4x3x3)
        i = GlobalAveragePool(h); j = Flatten(i); k = MatMul(j, $4x6); y = Add(k, $6)""",
    ),
    "branches": (
        IMAGE,
        f"""{_STEM} b, c = Split<axis=1>(a); d = Conv<dilations=[2,2], pads=[4,0,0,4]>(b, $4x4x3x3)
        e = Concat<axis=1>(c, d); f = Pad<mode="reflect">(e, $[0,0,1,1,0,0,1,1]); g = Conv(f, $4x8x3x3, $4)
        h = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], strides=[2,2], count_include_pad=1>(g)
        i = Flatten(h); y = Gemm(i, $144x3)""",
    ),
    "decoder": (
        IMAGE,
        f"""{_STEM} b = MaxPool<kernel_shape=[2,2], strides=[2,2]>(a)
        c = ConvTranspose<strides=[2,2], pads=[1,1,1,1], output_padding=[1,1]>(b, $8x4x3x3, $4)
        d = Resize<mode="nearest">(b, , $float32[1,1,2,2]); e = Concat<axis=1>(c, d); f = Conv(e, $2x12x1x1)
        g = Resize<mode="linear">(f, , , $[1,2,7,5]); y = Transpose<perm=[0,2,3,1]>(g)""",
    ),
    "causal": (
        "float[1,3,20] x",
        """a = Conv<pads=[2,0]>(x, $8x3x3, $8); b = Relu(a); c = Pad(b, $[0,0,4,0,0,0])
        d = Conv<dilations=[2]>(c, $8x8x3, $8); e = Add(b, d); f = MaxPool<kernel_shape=[2], strides=[2]>(e)
        g = Flatten(f); y = Gemm<transB=1>(g, $4x80, $4)""",
    ),
}
"""Only the input is transposed in these, and ONNX Runtime can quantise them."""
OTHERS = {
    "normalised": (
        IMAGE,
        f"""{_STEM} b = InstanceNormalization(a, $8, $8); c = ConvTranspose<strides=[2,3], group=4>(b, $8x2x2x3, $8)
        d = DepthToSpace<blocksize=2, mode="CRD">(c); e = Erf(d); f = PRelu(e, $2x1x1); y = Softmax<axis=1>(f)""",
    ),
    "opset 7": (
        IMAGE,
        f"""{_STEM} b = Upsample<scales=[1.0,1.0,2.0,1.5]>(a); c = Pad<pads=[0,0,1,0,0,0,2,1], value=0.5>(b)
        d = Slice<starts=[1], ends=[-2], axes=[2]>(c); e = Clip<min=-0.25>(d); f = ReduceMean<axes=[3]>(e)
        g = Squeeze<axes=[3]>(f); y = Softmax(g)""",
        "y",
        7,
    ),
    "groups from pytorch": (
        IMAGE,
        f"""{_STEM} b = Reshape(a, $[0,2,-1]); c = InstanceNormalization(b, $2, $2); s = Shape(a); d = Reshape(c, s)
        e = Conv(d, $4x8x3x3); y = GlobalMaxPool(e)""",
    ),
    "cache": (
        "float[1,2,3] x, float[1,4,3] c",
        "t = Reshape(x, $[2,3]); p = Reshape($[0,1,0,2], $[2,2]); y = ScatterND(c, p, t)",
    ),
    "embedding": (
        "int64[1,5] x",
        "t = DequantizeLinear($int8[-9,4,99,127], $float32[0.5]); i = Mod(x, $[4]); j = Sub(i, $[2]); y = Gather(t, j)",
    ),
    "overhang": (
        "float[1,2,12] x",
        "y = AveragePool<kernel_shape=[3], dilations=[2], strides=[3], ceil_mode=1, count_include_pad=1>(x)",
        "y",
        19,
    ),
    "lstm": (
        "float[7,1,5] x",
        's, y = LSTM<hidden_size=4, direction="bidirectional">(x, $2x16x5, $2x16x4, $2x32)',
        "s, y",
    ),
    "lstm with state": (
        "float[3,2,5] x, float[2,2,4] h, float[2,2,4] c",
        'y, i, d = LSTM<hidden_size=4, direction="bidirectional">(x, $2x16x5, $2x16x4, $2x32, , h, c, $2x12)',
        "y, i, d",
    ),
    "lstm from keras": (
        "float[4,2,5] x",
        """y, i, d = LSTM<hidden_size=4, activations=["HardSigmoid", "Tanh", "Tanh"], activation_alpha=[0.25],
        activation_beta=[0.5], direction="reverse">(x, $1x16x5, $1x16x4, $1x32, $int32[4,2])""",
        "y, i, d",
    ),
    "gru": (
        "float[6,1,5] x, float[2,1,4] h",
        'y, i = GRU<hidden_size=4, direction="bidirectional", linear_before_reset=1>(x, $2x12x5, $2x12x4, $2x24, , h)',
        "y, i",
    ),
    "coupled gates": (
        "float[3,2,5] x",
        "y, i, d = LSTM<hidden_size=4, input_forget=1, clip=0.3>(x, $1x16x5, $1x16x4, $1x32, , , , $1x12)",
        "y, i, d",
    ),
    "last step": (
        "float[6,1,5] x",
        "s = LSTM<hidden_size=4>(x, $1x16x5, $1x16x4); t = Squeeze(s, $[1]); y = Gather(t, $int64[-1])",
    ),
    "gru that resets first": ("float[3,2,5] x", "y = GRU<hidden_size=4, clip=0.5>(x, $1x12x5, $1x12x4, $1x24)"),
    "rnn": (
        "float[2,5,3] x",
        """t = Transpose<perm=[1,0,2]>(x)
        y, i = RNN<hidden_size=4, activations=["Relu"]>(t, $1x4x3, $1x4x4, $1x8, , $1x2x4)""",
        "y, i",
    ),
    "attention": (
        "float[1,6,8] x",
        """n = LayerNormalization(x, $8, $8); p = MatMul(n, $8x24); q, k, v = Split<axis=2, num_outputs=3>(p)
        a = Attention<is_causal=1, q_num_heads=2, kv_num_heads=2>(q, k, v); y = Add(a, x)""",
        "y",
        23,
    ),
    "loop": (
        "float[5,4] x",
        f"""y, rows = Loop<body = {_STEP} {{ more = Identity(on); r = Gather(x, i); s = MatMul(h, $4x4); t = Add(r, s)
        next = Tanh(t); row = Neg(next) }}>($int64[5], $bool[1], $1x4)""",
        "y, rows",
    ),
    "scikit-learn": (
        "float[1,2] x",
        """a = ai.onnx.ml.Scaler<offset=[0.5,-1.0], scale=[2.0,3.0]>(x); b = MatMul(a, $2x3); c = Add(b, $1x3)
        d = Softmax(c); e = ArgMax<axis=1>(d); y = ai.onnx.ml.ArrayFeatureExtractor($int32[7,8,9], e)
        l, s = ai.onnx.ml.LinearClassifier<classlabels_ints=[4,2], coefficients=[1.0,-2.0,-1.0,2.0],
        intercepts=[0.1,-0.1], post_transform="LOGISTIC">(x); n = ai.onnx.ml.Normalizer<norm="L1">(s)
        r = ai.onnx.ml.LinearRegressor<coefficients=[1.0,2.0], intercepts=[3.0]>(x)
        m = ai.onnx.ml.Imputer<imputed_value_floats=[5.0], replaced_value_float=0.0>(x)""",
        "y, l, n, r, m",
    ),
}
NETS = CONVOLUTIONAL | OTHERS
