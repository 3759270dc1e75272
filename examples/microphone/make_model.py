"""Writes touch_tones.onnx, which tells a telephone's keys by their two tones. Its weights come from a formula."""

from pathlib import Path

import numpy as np
import onnx

RATE, FRAME, HOP, FRAMES = 16_000, 512, 160, 5
ROW_HERTZ, COLUMN_HERTZ = (697, 770, 852, 941), (1209, 1336, 1477)
BINS = FRAME // 2 + 1


def standing_out(hertz: list[int]) -> np.ndarray:
    """Weights that give each tone's level above the mean level of all bins."""
    weights = np.full((BINS, len(hertz)), -1 / BINS, np.float32)
    weights[np.rint(np.array(hertz) * FRAME / RATE).astype(int), np.arange(len(hertz))] += 1
    return weights


# A key scores the weaker of its tones, in the frame where that is weakest. The last score is for no key.
model = onnx.parser.parse_model(f"""
<ir_version: 9, opset_import: ["": 17]>
touch_tones (int16[1, {FRAME + (FRAMES - 1) * HOP}, 1] pcm) => (float[1, 13] scores) {{
    samples = Cast <to = 1> (pcm)
    spectra = STFT (samples, hop, window)
    magnitudes = ReduceL2 <axes = [3], keepdims = 0> (spectra)
    raised = Add (magnitudes, floor)
    levels = Log (raised)
    row_tones = MatMul (levels, rows)
    column_tones = MatMul (levels, columns)
    pairs = Min (row_tones, column_tones)
    keys = ReduceMin <axes = [1], keepdims = 0> (pairs)
    scores = Concat <axis = 1> (keys, threshold)
}}
""")
constants = {
    "hop": np.int64(HOP),
    "window": np.hanning(FRAME + 1)[:-1].astype(np.float32),
    "floor": np.float32(100),
    "rows": standing_out([row for row in ROW_HERTZ for _ in COLUMN_HERTZ]),
    "columns": standing_out([column for _ in ROW_HERTZ for column in COLUMN_HERTZ]),
    "threshold": np.float32([[2.5]]),
}
model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(each), name) for name, each in constants.items())
onnx.checker.check_model(model, full_check=True)
onnx.save(model, Path(__file__).with_name("touch_tones.onnx"))
