"""Reads sounds with soundfile. Nothing is resampled or mixed, since firmware would do that its own way."""

import os
from pathlib import Path

from arenac.graph import Tensor
from arenac.samples.arrays import squeezed
from arenac.samples.opening import decoding, require_within_limit
from arenac.samples.raw import RawSamples
from arenac.samples.recordings import Slide
from arenac.support.errors import ArenacError, ToolError
from arenac.support.units import format_shape

SOUND_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf")


def read_sound(path: Path, tensor: Tensor, slide: Slide | None) -> RawSamples:
    try:
        import soundfile
    except (ImportError, OSError) as error:
        raise ToolError(f"reading {path} needs soundfile and libsndfile: {error}. Install them") from error

    # By name: given a file object, soundfile prints a traceback when damage makes it seek outside the file.
    name = str(path) if os.name == "nt" else os.fsencode(path)
    with decoding(path, "it is damaged, or not a sound"), soundfile.SoundFile(name) as sound:
        frames, channels, rate = sound.frames, sound.channels, sound.samplerate
        wanted = squeezed(frames if slide else 1, *tensor.shape)
        if not frames or wanted not in (squeezed(frames), squeezed(frames, channels), squeezed(channels, frames)):
            way_out = "" if slide else "Resample or cut the sound to that length, or slide over it with --stream. "
            port = f"{'each entry of ' * bool(slide)}the input {tensor.name!r}"
            raise ArenacError(
                f"{path} has {frames:,} frames of {channels} channel(s) at {rate:,} Hz, but {port} is "
                f"{format_shape(tensor.shape)}. {way_out}If the model takes "
                "features such as MFCCs, compute them and save a .npy file"
            )
        require_within_limit(8 * frames * channels, str(path))
        levels = sound.read(frames, always_2d=True).reshape(frames, channels)
    if not (abs(levels) <= 2).all():  # a lossy codec overshoots a little
        raise ArenacError(f"{path} has floats far beyond the full scale of -1 to 1. Scale them, or save a .npy file")
    if wanted == squeezed(frames):
        if (levels != levels[:, :1]).any():
            raise ArenacError(f"{path} has {channels} channels that differ, and the input has one. Mix it to mono")
        levels = levels[:, 0]
    elif wanted != squeezed(frames, channels):
        levels = levels.T
    note = f"Sound of {rate:,} Hz was taken without resampling."
    return RawSamples(str(path), levels, "sound", notes=(note,), sample_rate=rate)
