"""Verifies a model on a target, and compares with a golden file or records one."""

from dataclasses import replace
from pathlib import Path

from arenac.project.saving import require_replaceable, require_writable
from arenac.runner import golden_file, reports
from arenac.runner.compare import Verification, verify_samples
from arenac.runner.target import has_state
from arenac.runner.venue import Venue
from arenac.samples import Samples
from arenac.support.errors import OptionError
from arenac.support.paths import real_path


def claim_paths(golden: Path | None, record: Path | None, report_paths: list[Path], force: bool) -> list[Path]:
    """Checks, before any work, that the golden file and the reports can be written. Returns all their paths."""
    if golden and record:
        raise OptionError(f"give --golden or --record, not both. To record the same inputs again: --input {golden}")
    paths = [path for path in (golden, record, *report_paths) if path]
    if len({real_path(path) for path in paths}) < len(paths):
        raise OptionError("the golden file and each report need a name of their own")
    for path in filter(None, (record, *report_paths)):
        require_writable(path)
        if not force and path is record:
            golden_file.require_golden_or_absent(path)
        elif not force:
            require_replaceable(path, reports.REPORT_START)
    return paths


def verify_at(
    venue: Venue, samples: Samples | None, resets_state: bool, golden: Path | None, record: Path | None, progress: bool
) -> Verification:
    """Runs and compares the samples, or without any, those of the golden file."""
    compilation = venue.compilation
    recorded = golden_file.read_golden(golden) if golden else None
    if recorded:
        golden_file.require_same_ports(recorded, compilation)
        if samples:
            golden_file.require_same_inputs(recorded, samples)
        samples = samples or recorded.samples
        if resets_state and not recorded.index.reset_state and has_state(compilation.as_read):
            raise OptionError(
                f"{golden} was recorded as one sequence. Leave out --reset-state, or record again with it"
            )
        resets_state = recorded.index.reset_state
    assert samples is not None
    with venue.target(resets_state) as target:
        verification = verify_samples(compilation, target, samples, progress)
    if recorded:
        return golden_file.compare_with_golden(recorded, compilation, verification)
    if not record:
        return verification
    done = "Nothing was recorded."
    if verification:
        done = golden_file.record_golden(record, compilation, samples, verification, resets_state, venue.force)
    return replace(verification, message=f"{verification.message}\n{done}")
