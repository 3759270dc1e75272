"""Works out the regions and the symbols of a GNU linker script."""

import ast
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from arenac.support.errors import ArenacError

_MAX_EXPRESSION = 500
_REGION = re.compile(r"(?<![\w.-])([\w.-]+) ?(?:\([\w! ]*\) ?)?: ?(?:ORIGIN|org|o) ?=")
_LENGTH = re.compile(r",? ?\b(?:LENGTH|len|l) ?=")
_ALIAS = re.compile(r'REGION_ALIAS ?\( ?"?([\w.-]+)"? ?, ?"?([\w.-]+)"? ?\)')
_ASSIGNMENT = re.compile(r"\b([A-Za-z_]\w*) ?([-+*/&|]?)=(?!=)([^;={}]*);")
_NUMBER = re.compile(r"\b(0[xX][0-9a-fA-F]+|\d+)([kKmM]?)\b")
_ARITHMETIC = re.compile(r"(?:\d+\b|[A-Za-z_]\w*\b|[-+*/&|<>() ])+", re.ASCII)
"""The expressions that mean the same to Python's parser and to the linker."""
_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.LShift: lambda value, bits: value << min(bits, 64),
    ast.RShift: operator.rshift,
}


@dataclass(frozen=True)
class LinkerRegion:
    name: str
    address: int
    size: int

    @property
    def end(self) -> int:
        return self.address + self.size

    def overlap(self, address: int, end: int) -> int:
        return max(0, min(self.end, end) - max(self.address, address))


class LinkerValues:
    """Evaluates symbols and regions. `code` is a script without comments, and `memories` its MEMORY blocks."""

    def __init__(self, path: Path, code: str, memories: Iterable[str]) -> None:
        # Single spaces keep the patterns simple, and fast where a long comment was.
        code = " ".join(code.split())
        self._symbols: dict[str, str] = {}
        for name, operation, value in _ASSIGNMENT.findall(code):
            earlier = self._symbols.get(name, name)[:_MAX_EXPRESSION]
            self._symbols[name] = f"({earlier}) {operation} ({value})" if operation else value
        self._known: dict[str, int] = {}
        self.regions: dict[str, LinkerRegion] = {}
        for memory in memories:
            parts = _REGION.split(" ".join(memory.split()))
            for name, definition in zip(parts[1::2], parts[2::2], strict=True):
                try:
                    origin, length = _LENGTH.split(definition)
                    self.regions[name] = LinkerRegion(name, self._evaluate(origin), self._evaluate(length))
                except ValueError as error:
                    raise ArenacError(
                        f"{path}: cannot work out the region {name} from {definition.strip()[:100]!r}. "
                        "Write its ORIGIN and LENGTH as numbers, sums or products"
                    ) from error
        for alias, name in _ALIAS.findall(code):
            if name in self.regions:
                self.regions[alias] = self.regions[name]

    def optional(self, symbol: str) -> int | None:
        try:
            return self._evaluate(symbol)
        except ValueError:
            return None

    def _evaluate(self, expression: str) -> int:
        plain = _NUMBER.sub(_number, expression.strip(" ,;"))
        if len(plain) > _MAX_EXPRESSION or not _ARITHMETIC.fullmatch(plain):
            raise ValueError(expression)
        try:
            value = self._value(ast.parse(plain, mode="eval").body)
        except (SyntaxError, KeyError, ZeroDivisionError, RecursionError) as error:
            raise ValueError(expression) from error
        if not 0 <= value <= 1 << 32:
            raise ValueError(expression)
        return value

    def _value(self, node: ast.expr) -> int:
        match node:
            case ast.Constant(int() as value) if not isinstance(value, bool):
                return value
            case ast.Name(symbol):
                if symbol not in self._known:
                    self._known[symbol] = self._evaluate(self._symbols[symbol])
                return self._known[symbol]
            case ast.BinOp(left, operation, right):
                return _OPERATORS[type(operation)](self._value(left), self._value(right))
            case ast.Call(ast.Name("ORIGIN"), [ast.Name(region)]):
                return self.regions[region].address
            case ast.Call(ast.Name("LENGTH"), [ast.Name(region)]):
                return self.regions[region].size
        raise ValueError


def _number(match: re.Match[str]) -> str:
    digits = match[1].lower()
    value = int(digits, 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10)
    return str(value << {"": 0, "k": 10, "m": 20}[match[2].lower()])
