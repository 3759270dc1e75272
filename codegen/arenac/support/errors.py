"""The errors that a user can cause. Each becomes one message and exit status 2."""

from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches

_LONGEST_COMPARED = 200


class ArenacError(Exception):
    """Bad input. The message names the cause and the way out."""


class ModelError(ArenacError):
    """The model file is damaged, or uses something that arenac cannot compile."""


class BoardError(ArenacError):
    """The board is unknown, or its file is wrong."""


class OptionError(ArenacError):
    """An option is wrong, or does not suit the board."""


class DoesNotFitError(ArenacError):
    """No plan fits the board's memories or the budget."""


class ToolError(ArenacError):
    """A compiler or an emulator is missing or failed."""


class PlanError(ArenacError):
    """The checker refused a plan. This is a fault in arenac, and no C is written."""


def nearest(word: str, valid: Iterable[str]) -> list[str]:
    """The names that may have been meant, the likeliest first, and equals in the order given."""
    word, names = word[:_LONGEST_COMPARED].casefold(), list(dict.fromkeys(valid))
    near = {*get_close_matches(word, {name.casefold() for name in names}, n=50)}

    def distance(name: str) -> tuple[float, bool]:
        # Of equally near names, one with the same letters in another order is the likeliest.
        return -SequenceMatcher(None, name.casefold(), word).ratio(), sorted(name.casefold()) != sorted(word)

    return sorted((name for name in names if name.casefold() in near), key=distance)


def suggestion(word: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, or else all of them."""
    names = list(valid)
    near = nearest(word, names)
    return f"did you mean '{near[0]}'?" if near else f"choose from {', '.join(names) or '(none)'}."
