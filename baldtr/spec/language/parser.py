"""Text to tree, with R's precedence."""

import json
import math
import re
from collections.abc import Iterator
from typing import TypeAlias

from baldtr.errors import FormulaError
from baldtr.spec.language import limits
from baldtr.spec.language.refusals import located, refuse_symbol
from baldtr.spec.language.syntax import (
    NAME_PATTERN,
    Call,
    Chain,
    Group,
    Literal,
    Name,
    Node,
    Prefix,
    number_text,
    source,
)

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_LOOSEST_FIRST = (
    ("|",),
    ("&",),
    ("not",),
    COMPARISONS,
    ("+", "-"),
    ("*", "/"),
    ("%in%", "%%", "%/%"),
    (":",),
    ("sign",),
    ("^",),
)
_INFIX = {operator: rank for rank, row in enumerate(_LOOSEST_FIRST) for operator in row}
_PREFIX = {"!": _INFIX.pop("not"), **dict.fromkeys("+-", _INFIX.pop("sign"))}

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?)"
    rf"|(?P<word>{NAME_PATTERN}(?:::{NAME_PATTERN})?)"
    r"|`(?P<quoted>[^`]+)`"
    r"""|(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
    r"|(?P<symbol>%[^%\s]*%|<<-|->>|<-|->|:=|<>|[<>=!]=|=[<>]|&&|\|\||\|>|\*\*|//|\S)"
)

# A symbol is a string; a name or a constant is already a leaf of the tree.
_Token: TypeAlias = str | Name | Literal
_END = ""
_WORDS: dict[str, _Token] = {
    "TRUE": Literal(True, "TRUE"),
    "FALSE": Literal(False, "FALSE"),
    "Inf": Literal(math.inf, "Inf"),
    **{word: Literal(None, word) for word in ("NA", "NaN", "NA_real_", "NA_integer_")},
    **{w: w for w in (".", "NULL", "if", "else", "for", "in", "while", "repeat", "function")},
}
_CONDITION_WORDS: dict[str, _Token] = {
    **_WORDS,
    **{"and": "&", "or": "|", "not": "!", "True": _WORDS["TRUE"], "False": _WORDS["FALSE"]},
}


def parse_condition(text: str) -> Node:
    _require_text(text, "A condition", "cd4 < 500")
    with located(text):
        parser = _Parser(text, _CONDITION_WORDS)
        parser.accept("~")
        return parser.until(_END)


def parse_formula(text: str) -> tuple[Node | None, Node]:
    """The left side, if there is one, and the right side."""
    _require_text(text, "A formula", "~ cd4 + age")
    with located(text):
        parser = _Parser(text, _WORDS)
        if "~" not in parser.pending:
            raise FormulaError("A formula needs a `~`, as in `~ cd4 + age`.")
        left = None if parser.accept("~") else parser.until("~")
        return left, parser.until(_END)


def _require_text(text: object, what: str, example: str) -> None:
    if not isinstance(text, str):
        raise FormulaError(f"{what} is text, such as {example!r}, not {type(text).__name__}.")
    limits.LENGTH.check(len(text))


def _tokens(text: str, words: dict[str, _Token]) -> Iterator[_Token]:
    for found in _TOKEN.finditer(text):
        kind = str(found.lastgroup)
        piece = found[kind]
        if kind == "number":
            number = float(piece.removesuffix("L"))
            integer = piece.endswith("L") and number.is_integer()
            yield Literal(number, f"{number:.0f}" if integer else number_text(number))
        elif kind == "string":
            content = re.sub(r"\\(.)", _unescape, piece[1:-1])
            yield Literal(content, json.dumps(content, ensure_ascii=False))
        elif kind == "word":
            yield words.get(piece, Name(piece))
        elif kind == "quoted":
            yield Name(piece)
        else:
            yield "^" if piece == "**" else piece
    yield _END


def _unescape(escape: re.Match[str]) -> str:
    if escape[1] not in "\\\"'":
        raise FormulaError(f"The escape `{escape[0]}` is not accepted. Type the character itself.")
    return escape[1]


def _unexpected(token: _Token) -> FormulaError:
    if token == _END:
        return FormulaError("The text ends too soon: a value or a closing parenthesis is missing.")
    return refuse_symbol(token if isinstance(token, str) else source(token))


class _Parser:
    """Precedence climbing over a stack of tokens."""

    def __init__(self, text: str, words: dict[str, _Token]) -> None:
        self.pending = list(_tokens(text, words))[::-1]
        self._depth = 0

    def accept(self, symbol: str) -> bool:
        found = self.pending[-1] == symbol
        if found:
            self.pending.pop()
        return found

    def until(self, closing: str) -> Node:
        node = self._expression(0)
        self._expect(closing)
        return node

    def _expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            raise _unexpected(self.pending[-1])

    def _next_rank(self) -> int:
        token = self.pending[-1]
        return _INFIX.get(token, -1) if isinstance(token, str) else -1

    def _expression(self, loosest: int) -> Node:
        limits.DEPTH.check(self._depth)
        self._depth += 1
        node = self._operand()
        while (rank := self._next_rank()) >= loosest:
            rest = []
            while self._next_rank() == rank:
                operator = str(self.pending.pop())
                rest.append((operator, self._expression(rank if operator == "^" else rank + 1)))
            node = Chain(node, tuple(rest))
            if node.operator in COMPARISONS and len(rest) > 1:
                raise FormulaError(
                    f"The chained comparison `{source(node)}` is not accepted. Join two"
                    " comparisons with `&`, as in 1 < x & x < 3."
                )
        self._depth -= 1
        return node

    def _operand(self) -> Node:
        token = self.pending.pop()
        if isinstance(token, Name) and self.accept("("):
            return Call(token.name, self._arguments())
        if not isinstance(token, str):
            return token
        if token == "(":
            return Group(self.until(")"))
        if token in _PREFIX:
            return Prefix(token, self._expression(_PREFIX[token]))
        raise _unexpected(token)

    def _arguments(self) -> tuple[tuple[str | None, Node], ...]:
        arguments: list[tuple[str | None, Node]] = []
        while not self.accept(")"):
            if arguments:
                self._expect(",")
            key, token = None, self.pending[-1]
            if isinstance(token, Name) and self.pending[-2] == "=":
                key = token.name
                del self.pending[-2:]
            arguments.append((key, self._expression(0)))
        return tuple(arguments)
