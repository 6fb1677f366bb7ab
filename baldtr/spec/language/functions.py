"""Every operator and function of the language. Nothing outside this table can be called."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from baldtr.arrays import Floats
from baldtr.errors import FormulaError
from baldtr.spec.language import arithmetic, factors, logic, smooth
from baldtr.spec.language.values import Numbers, Value

# Turns the constant given for a named option into a Python value.
Reader: TypeAlias = Callable[[str, Value], Any]


class Role(Enum):
    ROWWISE = auto()
    LIST = auto()  # builds a constant list from constants
    LEARNED = auto()  # returns a transformation learned from the training rows
    BASIS = auto()  # the same, with several columns, so it must be a whole term


@dataclass(frozen=True)
class Function:
    """Operands may vary by row, and are any number if unnamed. Options are constants."""

    run: Callable[..., Any]
    operands: tuple[str, ...] = ("x",)
    options: Mapping[str, Reader] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    # Options that R does not take by position, or not in the position that they have here.
    named_only: tuple[str, ...] = ()
    role: Role = Role.ROWWISE

    def takes_flag(self, option: str) -> bool:
        return self.options[option] in (_flag, _flag_or_number) or option == "labels"


def _anything(name: str, value: Value) -> Value:
    return value


def _numbers(name: str, value: Value) -> Floats:
    if not isinstance(value, Numbers) or value.missing.any():
        raise FormulaError(f"`{name}` must be numeric, and not NA.")
    return value.data


def _number(name: str, value: Value) -> float:
    data = _numbers(name, value)
    if len(data) != 1 or np.isinf(data[0]):
        raise FormulaError(f"`{name}` must be one finite number.")
    return float(data[0])


def _whole(name: str, value: Value) -> int:
    number = _number(name, value)
    if not number.is_integer():
        raise FormulaError(f"`{name}` must be a whole number.")
    return int(number)


def _count(name: str, value: Value) -> int:
    count = _whole(name, value)
    if count < 1:
        raise FormulaError(f"`{name}` must be 1 or more.")
    return count


def _digits(name: str, value: Value) -> int:
    return max(-308, min(_whole(name, value), 308))


def _flag(name: str, value: Value) -> bool:
    if not isinstance(value, Numbers) or value.data.tolist() not in ([0], [1]):
        raise FormulaError(f"`{name}` must be TRUE or FALSE.")
    return bool(value.data[0])


def _flag_or_number(name: str, value: Value) -> bool | float:
    return (_flag if isinstance(value, Numbers) and value.logical else _number)(name, value)


def _numeric(function: Callable[..., Floats], *operands: str, **options: Reader) -> Function:
    return Function(partial(arithmetic.elementwise, function), operands, options)


def _comparison(test: np.ufunc) -> Function:
    return Function(partial(logic.compare, test), _PAIR)


_PAIR = ("x", "y")
_KNOTS: dict[str, Reader] = {"df": _count, "knots": _numbers}
_ENDS: dict[str, Reader] = {"intercept": _flag, "Boundary.knots": _numbers}
_FACTOR = {"levels": _anything, "labels": _anything}

PREFIX = {
    "-": _numeric(np.negative, "x"),
    "+": _numeric(np.positive, "x"),
    "!": Function(logic.negate),
}

INFIX = {
    "+": _numeric(np.add, *_PAIR),
    "-": _numeric(np.subtract, *_PAIR),
    "*": _numeric(np.multiply, *_PAIR),
    "/": _numeric(np.divide, *_PAIR),
    "^": _numeric(np.power, *_PAIR),
    "%%": _numeric(np.mod, *_PAIR),
    "%/%": _numeric(np.floor_divide, *_PAIR),
    "==": _comparison(np.equal),
    "!=": _comparison(np.not_equal),
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    ">": _comparison(np.greater),
    ">=": _comparison(np.greater_equal),
    "&": Function(logic.both, _PAIR),
    "|": Function(logic.either, _PAIR),
    "%in%": Function(logic.member, options={"table": _anything}),
    ":": Function(arithmetic.sequence, _PAIR, role=Role.LIST),
}

NAMED = {
    "I": Function(partial(_anything, "x")),
    "c": Function(arithmetic.combine, (), role=Role.LIST),
    "log": _numeric(arithmetic.logarithm, "x", base=_number),
    "log2": _numeric(np.log2, "x"),
    "log10": _numeric(np.log10, "x"),
    "log1p": _numeric(np.log1p, "x"),
    "exp": _numeric(np.exp, "x"),
    "sqrt": _numeric(np.sqrt, "x"),
    "abs": _numeric(np.abs, "x"),
    "sign": _numeric(np.sign, "x"),
    "floor": _numeric(np.floor, "x"),
    "ceiling": _numeric(np.ceil, "x"),
    "round": _numeric(arithmetic.rounded, "x", digits=_digits),
    "pmin": _numeric(arithmetic.smallest, **{"na.rm": _flag}),
    "pmax": _numeric(arithmetic.largest, **{"na.rm": _flag}),
    "ifelse": Function(logic.if_else, ("test", "yes", "no")),
    "xor": Function(logic.exactly_one, _PAIR),
    "is.na": Function(logic.is_na),
    "as.numeric": Function(factors.as_numeric),
    "as.integer": Function(factors.as_integer),
    "as.character": Function(factors.as_character),
    "as.factor": Function(factors.factor, options={"levels": _anything}),
    "factor": Function(
        factors.factor, options={**_FACTOR, "ordered": _flag}, named_only=("ordered",)
    ),
    "relevel": Function(factors.relevel, options={"ref": _anything}, required=("ref",)),
    "cut": Function(
        factors.cut,
        options={
            "breaks": _numbers,
            "labels": _anything,
            "include.lowest": _flag,
            "right": _flag,
            "dig.lab": _count,
            "ordered_result": _flag,
        },
        required=("breaks",),
    ),
    "scale": Function(
        smooth.scale,
        options={"center": _flag_or_number, "scale": _flag_or_number},
        role=Role.LEARNED,
    ),
    "poly": Function(
        smooth.poly, options={"degree": _count, "raw": _flag}, named_only=("raw",), role=Role.BASIS
    ),
    "ns": Function(smooth.ns, options=_KNOTS | _ENDS, role=Role.BASIS),
    "bs": Function(smooth.bs, options=_KNOTS | {"degree": _count} | _ENDS, role=Role.BASIS),
}
NAMED |= {f"splines::{name}": NAMED[name] for name in ("ns", "bs")}
NAMED |= {f"stats::{name}": NAMED[name] for name in ("poly", "relevel")}
