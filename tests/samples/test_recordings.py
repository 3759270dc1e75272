"""With --stream, `run` and `verify` slide over recordings of any length."""

import numpy as np
import pytest
import soundfile

import arenac
from arenac.samples import SampleScaling, read_samples
from arenac.samples.recordings import Slide
from nets import Net
from sample_files import tensor
from support import assert_matches

HOP_OF_THREE_AXES, SLIDE = tensor(1, 4, 3, type="float32", scale=None), Slide(1, 4, 10, 0)


def read(source, port=HOP_OF_THREE_AXES, slide=SLIDE):
    return read_samples(source, [port], SampleScaling(), slide=slide)


@pytest.mark.parametrize(
    ("shape", "starts", "hops"),
    [
        *(((24, 3), [0], 6), ((1, 24, 3), [0], 6), ((72,), [0], 6), ((6, 1, 4, 3), [0], 6), ((6, 12), [0], 6)),
        *(((2, 12, 3), [0, 3], 6), ((2, 30), [0, 3], 6), ((3,), [0], 1)),
    ],
)
def test_an_array_is_one_recording_unless_its_rows_fill_a_window(shape, starts, hops):
    samples = read(np.ones(shape, np.float32))
    assert (samples.starts, samples.columns[0].shape) == (starts, (hops, 1, 4, 3))


def test_an_array_with_time_last_is_refused():
    with pytest.raises(arenac.ArenacError, match=r"is 3x24, but each entry .* is 3\. Give a recording with time"):
        read(np.ones((3, 24), np.float32))


def test_the_last_hop_ends_with_the_recording(tmp_path):
    rows = "".join(f"{20 * n},{n}.5,{n}.25,1.5,walk\n" for n in range(1, 7))
    (tmp_path / "a.csv").write_text(f"time,x,y,z,label\n{rows}")
    samples = read(tmp_path / "a.csv")
    assert samples.columns[0][..., 0].ravel().tolist() == [0, 0, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5]
    assert (samples.names, samples.parts[0].labels) == (["a.csv, hop 0", "a.csv, hop 1"], ["walk"])


@pytest.mark.parametrize(
    ("port", "slide"), [(HOP_OF_THREE_AXES, SLIDE), (tensor(1, 12, type="float32", scale=None), Slide(1, 12, 30, 0))]
)
def test_each_row_of_a_table_of_whole_windows_is_a_recording(tmp_path, port, slide):
    rows = [[*(f"v{n}" for n in range(30)), "label"], [*["1.5"] * 30, "walk"], [*["2.5"] * 30, "run"]]
    (tmp_path / "a.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    samples = read(tmp_path / "a.csv", port, slide)
    assert (samples.starts, samples.parts[0].labels) == ([0, 3], ["walk", "run"])
    assert samples.columns[0].ravel().tolist() == [0] * 6 + [1.5] * 30 + [0] * 6 + [2.5] * 30


def test_flat_windows_are_refused_where_their_order_is_in_doubt(tmp_path):
    np.savetxt(tmp_path / "a.csv", np.ones((2, 30)), delimiter=",")
    for source in (np.ones((2, 30), np.float32), tmp_path / "a.csv"):
        with pytest.raises(arenac.ArenacError, match=r"each entry of the input .* Give a recording"):
            read(source, slide=Slide(1, 4, 10, 0, is_transposed=True))


def test_plain_int16_takes_pcm_as_it_is(tmp_path):
    pcm = np.random.default_rng(0).integers(-32768, 32768, 1000).astype(np.int16)
    soundfile.write(tmp_path / "a.wav", pcm, 16000)
    samples = read(tmp_path / "a.wav", tensor(1, 250, type="int16", scale=None), Slide(1, 250, 480, 0))
    assert np.array_equal(samples.columns[0].ravel(), pcm)


@pytest.fixture
def clips(tmp_path):
    """A model, and a folder of recordings by class. Each is shorter than the window, or no whole number of hops."""
    net = Net(3)
    x = net.conv(net.input(1, 12, 1, 3), 8, (3, 1))
    model = net.save(tmp_path / "m.tflite", net.dense(net.reshape(x, 1, 96), 2))
    recordings = [net.rng.integers(-128, 128, (length, 3)).astype(np.int8) for length in (31, 5, 12)]
    for name, recording in zip(("0/a", "1/b", "1/c"), recordings, strict=True):
        (tmp_path / "clips" / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "clips" / name, recording)
    silence = np.full((12, 3), net.inputs[0].zero_point, np.int8)
    return model, tmp_path / "clips", np.stack([np.concatenate([silence, each])[-12:] for each in recordings])


def test_each_recording_starts_afresh_and_is_judged_by_its_last_window(clips):
    model, folder, last_windows = clips
    sliding, whole = arenac.run(model, "host", folder, stream=2), arenac.run(model, "host", last_windows)
    assert sliding.judged == ["0/a.npy, hop 15", "1/b.npy, hop 2", "1/c.npy, hop 5"]
    assert np.array_equal([sliding.outputs[at] for at in (15, 18, 24)], whole.outputs)
    assert sliding.accuracy.labels == [0, 1, 1]
    assert sliding.accuracy.predictions == [int(np.argmax(each[0])) for each in whole.outputs]


def test_a_golden_file_keeps_the_recordings_apart(clips, tmp_path):
    model, folder, _ = clips
    assert_matches(model, "host", inputs=folder, stream=2, record=tmp_path / "golden.npz")
    assert_matches(model, "host", stream=2, golden=tmp_path / "golden.npz")
    with pytest.raises(arenac.OptionError, match="Leave out --reset-state"):
        arenac.verify(model, "host", stream=2, reset_state=True)
