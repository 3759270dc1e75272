"""Shows on stderr how far long work has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SECONDS_BEFORE_BAR = 1.0
SECONDS_BETWEEN_LOG_LINES = 15.0


@contextmanager
def counter(what: str, total: int, unit: str, is_shown: bool) -> Iterator[Callable[[int], object]]:
    """Yields a function to call with each further amount that is done."""
    if not is_shown:
        yield lambda amount: None
        return
    from tqdm import tqdm

    if sys.stderr.isatty():
        with tqdm(desc=what, total=total, unit=unit, leave=False, delay=SECONDS_BEFORE_BAR) as bar:
            yield bar.update
        return
    done, start = 0, time.monotonic()
    logged = start

    def log(amount: int) -> None:
        nonlocal done, logged
        done += amount
        if time.monotonic() - logged >= SECONDS_BETWEEN_LOG_LINES:
            logged = time.monotonic()
            print(tqdm.format_meter(done, total, logged - start, 0, what, unit=unit), file=sys.stderr, flush=True)

    yield log
