"""Makes names from the user's files safe to print."""

_NAME_LENGTH = 72


def printable(text: str, length: int = _NAME_LENGTH) -> str:
    """One line without control characters, cut to a length."""
    shown = "".join(character if character.isprintable() else "?" for character in text)
    return shown if len(shown) <= length else f"{shown[: length - 3]}..."
