"""Random layers of TFLite Micro's Signal operators, and front ends as tf.signal exports them."""

import numpy as np

from nets import Net
from tflite_writer import Tensor

_TYPE_CODES = {"float32": 0, "int32": 2, "int16": 7}
_LENGTHS = (4, 6, 8, 10, 16, 18, 24, 30, 32, 50, 60, 64, 120, 128, 256, 400, 480, 512, 1024)


def constant(values, kind="int32"):
    return Tensor(np.shape(values), kind, data=np.asarray(values))


class AudioNet(Net):
    """With `overflows`, inputs and options also reach the values at which TFLite Micro wraps."""

    def __init__(self, seed=0, overflows=False):
        super().__init__(seed)
        self.overflows, self.bits, self.defined = overflows, {}, {}

    def source(self, shape, kind, bits):
        """An input whose magnitudes are at most 2^bits."""
        self.inputs.append(Tensor(tuple(shape), kind))
        self.bits[self.inputs[-1]] = 8 * np.dtype(kind).itemsize - (kind[0] != "u") if self.overflows else bits
        return self.inputs[-1]

    def vectors(self, runs):
        return [[self._values(tensor) for tensor in self.inputs] for _ in range(runs)]

    def _values(self, tensor):
        """Counts are of every size. Samples are noise of one loudness, or at times silence or square waves."""
        rng, shape, bits = self.rng, tensor.shape, self.bits[tensor]
        if tensor.type == "float32":
            return rng.uniform(-1, 1, shape).astype(np.float32)
        if tensor.type[0] == "u":
            largest = np.uint64(2**bits - 1)
            values = np.where(rng.random(shape) < 0.1, largest, rng.integers(0, 2**bits, shape, np.uint64))
            return (values >> rng.integers(0, bits + 1, shape, np.uint64)).astype(tensor.type)
        if self.overflows and rng.random() < 0.4:
            at = np.arange(np.prod(shape)).reshape(shape)
            signs = np.cos(at // 2 * np.pi / self.pick(2, 4, 8) + at % 2 * np.pi / 2 + 0.1) < 0
            return np.where(signs, -(2**bits), 2**bits - 1).astype(tensor.type)
        peak = 2 ** self.pick(bits, bits, self.between(0, bits)) - 1
        return np.array(rng.integers(-peak, peak + 1, shape), tensor.type)

    def signal(self, name, inputs, *outputs, **options):
        """Each output is a shape and a type."""
        return self.node("CUSTOM", inputs, [Tensor(*each) for each in outputs], custom=f"Signal{name}", **options)

    def outer(self):
        return self.pick((), (1,), (3,), (2, 2))

    def channels(self, bits):
        return self.source((self.between(1, 45),), "uint32", bits)

    def window(self):
        x = self.source((*self.outer(), self.between(1, 70)), "int16", 15)
        weights = constant(self.rng.integers(-(2**15), 2**15, x.shape[-1]), "int16")
        return self.signal("Window", [x, weights], (x.shape, "int16"), shift=self.between(8, 16))

    def auto_scale(self):
        x = self.source((self.between(1, 70),), "int16", 15)
        return self.signal("FftAutoScale", [x], (x.shape, "int16"), ((), "int32"))

    def _transform(self, name, kind, length, given, made):
        x = self.source((*self.outer(), given), kind, 14 if kind == "int16" else 30)
        return self.signal(name, [x], ((*x.shape[:-1], made), kind), T=_TYPE_CODES[kind], fft_length=length)

    def rfft(self, kind, length=None):
        length = length or self.pick(*_LENGTHS)
        return self._transform("Rfft", kind, length, self.pick(length, self.between(1, length)), length + 2)

    def irfft(self, kind, length=None):
        length = length or self.pick(*_LENGTHS)
        return self._transform("Irfft", kind, length, length + 2, length)

    def energy(self):
        bins = self.between(1, 40)
        start, end = sorted(self.between(0, bins) for _ in range(2))
        x = self.source((2 * bins,), "int16", 15)
        (output,) = self.signal("Energy", [x], ((bins,), "uint32"), start_index=start, end_index=end)
        self.defined[output] = slice(start, end)
        return [output]

    def filter_bank(self):
        x, count = self.source((self.between(8, 60),), "uint32", 32), self.between(1, 12)
        widths = self.rng.integers(0, 8, count + 1)
        sides = self.rng.integers(0, 2**15, (2, widths.sum() + 1)) * (self.rng.random((2, widths.sum() + 1)) < 0.8)
        tables = *sides, self.rng.integers(0, x.shape[0] - widths + 1), np.cumsum(widths) - widths, widths
        inputs = [x, *(constant(each, "int16") for each in tables)]
        return self.signal("FilterBank", inputs, ((count,), "uint64"), num_channels=count)

    def square_root(self):
        x = self.source((self.between(20, 60),), "uint64", 64)
        bits = self.pick(constant(0), constant(self.between(0, 31)), self.source((), "int32", 0))
        return self.signal("FilterBankSquareRoot", [x, bits], (x.shape, "uint32"))

    def spectral_subtraction(self):
        extra, bits = self.between(0, 12), self.between(8, 16)
        x, (even, odd, least) = self.channels(32 - extra), (self.between(0, 2**bits) for _ in range(3))
        rests = [self.between(0, 2**31 - 1) if self.overflows else 2**bits - each for each in (even, odd)]
        return self.signal(
            *("FilterBankSpectralSubtraction", [x], (x.shape, "uint32"), (x.shape, "uint32")),
            **{"smoothing": even, "one_minus_smoothing": rests[0], "smoothing_bits": extra},
            **{"alternate_smoothing": odd, "alternate_one_minus_smoothing": rests[1], "num_channels": x.shape[0]},
            **{"min_signal_remaining": least, "clamping": self.pick(False, True), "spectral_subtraction_bits": bits},
        )

    def pcan(self):
        shift = self.between(0, 14)
        x, table = self.channels(17 + shift), self.rng.integers(-(2**15), 2**15, 125)
        if not self.overflows:
            table = self.rng.integers(-4000, 4000, 125)
            table[2::4], table[:2] = self.rng.integers(8000, 24000, 31), (30000, 25000)
        inputs = [x, self.source(x.shape, "uint32", 32), constant(table, "int16")]
        return self.signal("PCAN", inputs, (x.shape, "uint32"), snr_shift=shift)

    def log(self):
        extra, scale = self.between(0, 8), self.pick(1, 64, self.between(1, 2**31 - 1 if self.overflows else 2900))
        x = self.channels(32 - extra)
        return self.signal("FilterBankLog", [x], (x.shape, "int16"), output_scale=scale, input_correction_bits=extra)

    def delay(self):
        x = self.source((*self.outer(), self.between(1, 9)), "int16", 15)
        return self.signal("Delay", [x], (x.shape, "int16"), delay_length=self.between(0, 20))

    def framer(self):
        step, frames, prefill = self.between(1, 6), self.between(1, 3), self.pick(False, True)
        x, size = self.source((*self.outer(), step * frames), "int16", 15), self.between(step if prefill else 1, 20)
        outputs = ((*x.shape[:-1], frames, size), "int16"), ((), "bool")
        return self.signal("Framer", [x], *outputs, frame_size=size, frame_step=step, prefill=prefill)

    def stacker(self):
        x, left, right = self.source((self.between(1, 9),), "int16", 15), self.between(0, 3), self.between(0, 3)
        return self.signal(
            *("Stacker", [x], ((x.shape[0] * (left + right + 1),), "int16"), ((), "bool")),
            **{"num_channels": x.shape[0], "stacker_step": self.between(1, left + right + 1)},
            **{"stacker_left_context": left, "stacker_right_context": right},
        )

    def overlap_add(self, kind):
        x = self.source((*self.outer(), self.between(1, 3), self.between(1, 12)), kind, 15)
        step = self.between(1, x.shape[-1])
        shape = (*x.shape[:-2], x.shape[-2] * step)
        return self.signal("OverlapAdd", [x], (shape, kind), T=_TYPE_CODES[kind], frame_step=step)

    def reshaped(self, x, *shape):
        return self.node("RESHAPE", [x, constant(shape)], Tensor(shape, x.type))

    def spectrum(self, x, length):
        rows, bins = self.reshaped(x, *x.shape[:-1], 1, x.shape[-1]), length // 2 + 1
        result = self.node("RFFT2D", [rows, constant([1, length])], Tensor((*rows.shape[:-1], bins), "complex64"))
        return self.reshaped(result, *x.shape[:-1], bins)

    def stft(self, frames, parts, step, length):
        """A frame has `parts` pieces of 8 samples, and starts `step` pieces after the last."""
        count = (frames - 1) * step + parts
        pieces = self.reshaped(self.source((1, 8 * count), "float32", 0), 1, count, 8)
        positions = constant(np.add.outer(step * np.arange(frames), np.arange(parts)))
        taken = Tensor((1, frames, parts, 8), "float32")
        self.node("GATHER", [pieces, positions], taken, table="GatherOptions", axis=1)
        x, window = self.reshaped(taken, 1, frames, 8 * parts), constant(np.hanning(8 * parts), "float32")
        return self.spectrum(self.node("MUL", [x, window], Tensor(x.shape, "float32"), table="MulOptions"), length)

    def real(self, operator, spectrum):
        return self.node(operator, [spectrum], Tensor(spectrum.shape, "float32"))

    def mel(self, x, channels):
        peaks = np.geomspace(2, x.shape[-1] - 1, channels + 2)
        weights = [np.interp(np.arange(x.shape[-1]), peaks[at : at + 3], (0, 1, 0)) for at in range(channels)]
        inputs = [x, constant(weights, "float32"), constant(self.rng.uniform(-1, 1, channels), "float32")]
        output = Tensor((*x.shape[:-1], channels), "float32")
        return self.node("FULLY_CONNECTED", inputs, output, keep_num_dims=True, fused_activation_function="RELU")


def _typed(method, *kinds):
    return {f"{method.__name__}_{kind}": lambda net, kind=kind: method(net, kind) for kind in kinds}


_PLAIN = "window auto_scale energy filter_bank square_root spectral_subtraction pcan log delay framer stacker"
FAMILIES = {
    **{name: getattr(AudioNet, name) for name in _PLAIN.split()},
    **_typed(AudioNet.rfft, *_TYPE_CODES),
    **_typed(AudioNet.irfft, *_TYPE_CODES),
    **_typed(AudioNet.overlap_add, "int16", "float32"),
}
INTEGER_FAMILIES = [name for name in FAMILIES if "float" not in name]
