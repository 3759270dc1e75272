import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from support import ROOT, need, need_tools

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def arm():
    need_tools("arm-none-eabi-gcc", "qemu-system-arm")


@pytest.fixture
def cmsis_nn():
    """ARENAC_CMSIS_NN names another copy to test with."""
    folder = Path(os.environ.get("ARENAC_CMSIS_NN", ROOT / ".cache" / "cmsis-nn"))
    need(folder.is_dir(), "a copy of CMSIS-NN: run tools/fetch_cmsis_nn.py")
    return folder


@pytest.fixture(params=["native", "cmsis-nn"])
def back_end(request):
    """The options that select each back end."""
    return {"cmsis_nn": request.getfixturevalue("cmsis_nn")} if request.param == "cmsis-nn" else {}


@pytest.fixture
def models():
    """A folder of real models with a manifest.json, which ARENAC_MODELS can name."""
    folder = Path(os.environ.get("ARENAC_MODELS", ROOT.parent / "shared" / "models"))
    need((folder / "manifest.json").is_file(), "the real models")
    return folder


def pytest_collection_finish():
    """The imported libraries stay to the end, and each full collection of garbage would walk them again."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
