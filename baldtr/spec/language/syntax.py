"""The tree that the parser builds, and its text as R prints it."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

# Combining accents are not word characters to `re`.
NAME_PATTERN = r"(?:[^\W\d]|\.(?![0-9]))[\w.\u0300-\u036f]*"
_UNSPACED = frozenset({"^", ":", "/", "%%", "%/%"})


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Literal:
    """A number, string, flag, or NA (None), with the way R prints it."""

    value: float | str | bool | None
    text: str


@dataclass(frozen=True)
class Group:
    inner: "Node"


@dataclass(frozen=True)
class Prefix:
    operator: str
    operand: "Node"


@dataclass(frozen=True)
class Chain:
    """Operators of equal precedence, from left to right. Flat, so a long sum is not deep."""

    first: "Node"
    rest: tuple[tuple[str, "Node"], ...]

    @property
    def operator(self) -> str:
        return self.rest[0][0]


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[tuple[str | None, "Node"], ...]


Node: TypeAlias = Name | Literal | Group | Prefix | Chain | Call


def source(node: Node) -> str:
    """The text of a tree with R's spacing, which is what names a design's columns."""
    match node:
        case Name(name):
            return name if re.fullmatch(NAME_PATTERN, name) else f"`{name}`"
        case Literal(_, text):
            return text
        case Group(inner):
            return f"({source(inner)})"
        case Prefix(operator, operand):
            return operator + source(operand)
        case Chain(first, rest):
            return source(first) + "".join(
                (operator if operator in _UNSPACED else f" {operator} ") + source(operand)
                for operator, operand in rest
            )
        case Call(function, arguments):
            listed = (f"{key} = {source(arg)}" if key else source(arg) for key, arg in arguments)
            return f"{function}({', '.join(listed)})"


@lru_cache(maxsize=4096)
def number_text(number: float) -> str:
    """A number as R writes it: 15 digits at most, in scientific notation if that is shorter."""
    if math.isinf(number):
        return "Inf" if number > 0 else "-Inf"
    if number == 0:
        return "0"
    mantissa, exponent = f"{number:.14e}".split("e")
    mantissa = mantissa.rstrip("0")
    decimals = max(len(mantissa.partition(".")[2]) - int(exponent), 0)
    return min(f"{number:.{decimals}f}", f"{mantissa.rstrip('.')}e{exponent}", key=len)
