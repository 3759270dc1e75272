"""Recordings go from their samples to a word, through TFLite Micro's two models for that."""

import numpy as np
import pytest
import soundfile

import arenac
from arenac.runner import execute
from quick_build import quick_build
from sequences import assert_same_sequence, micro_sequence

WORDS, FRAME, HOP = ("silence", "unknown", "yes", "no"), 480, 320


@pytest.mark.slow
def test_from_samples_to_a_word(models, arm, monkeypatch):
    """The noise estimate goes on from one recording to the next, as it does in firmware."""
    monkeypatch.setattr(execute, "build", quick_build)
    front_end, classifier = models / "audio_preprocessor_int8.tflite", models / "micro_speech_quantized.tflite"
    sounds = [soundfile.read(models / "inputs" / f"{word}_1000ms.wav", dtype="int16")[0] for word in WORDS[2:]]
    frames = np.concatenate([np.lib.stride_tricks.sliding_window_view(each, FRAME)[::HOP, None] for each in sounds])
    features = arenac.run(front_end, "qemu-m4", frames).outputs
    assert_same_sequence(features, micro_sequence(front_end, frames[:, None], 1))

    windows = np.reshape(features, (len(sounds), 1, -1))
    scores = arenac.run(classifier, "qemu-m4", windows).outputs
    assert_same_sequence(scores, micro_sequence(classifier, windows[:, None], 1))
    assert [WORDS[np.argmax(each)] for each in scores] == ["yes", "no"]
