"""A seeded sample of fuzz.py's damaged files, and that it notices each kind of fault."""

import sys
import warnings
from pathlib import Path

import pytest

import fuzz


@pytest.mark.slow
def test_damaged_files_are_taken_or_refused():
    outcomes = fuzz.fuzz(seed=1, numbers=range(200))
    assert [fuzz.report(1, each) for each in outcomes if each.fault] == []
    assert {each.kind for each in outcomes} == {*fuzz.KINDS}
    assert {each.status for each in outcomes} >= {0, 2}


def refusing(action):
    def command(_arguments):
        action()
        print("arenac: error: a cause", file=sys.stderr)
        return 2

    return command


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        (refusing(lambda: 1 / 0), "ZeroDivisionError"),
        (refusing(lambda: warnings.warn("overflow", RuntimeWarning, stacklevel=1)), "warned"),
        (refusing(Path("half.c").touch), "changed files"),
        (lambda _: 2, "without a cause"),
        (lambda _: 1, "status 1"),
    ],
)
def test_faults_are_noticed(command, fault, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fuzz, "_peak_bytes", lambda: 0)
    assert fault in fuzz.run_case(1, 0, "board", tmp_path, command).fault
