"""Has a format's own quantiser make an integer model from a float one, and measures what that cost."""

from arenac.quantizing.result import QuantizeResult

__all__ = ["QuantizeResult"]
