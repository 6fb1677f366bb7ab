"""The algebra of a formula's right side: which components interact in which terms."""

from collections.abc import Iterable
from typing import TypeAlias

from baldtr.errors import FormulaError
from baldtr.spec.language import limits
from baldtr.spec.language.compiler import compile_expression
from baldtr.spec.language.expression import Expression
from baldtr.spec.language.parser import COMPARISONS
from baldtr.spec.language.syntax import Call, Chain, Group, Literal, Node, Prefix, source

# The positions of the components that a term multiplies.
Term: TypeAlias = frozenset[int]
_ALGEBRA = frozenset({"+", "-", "*", "/", ":", "^", "%in%"})


class Terms:
    """A right side, expanded and ordered as R's terms() would.

    A component is what R calls a variable: a column, or an expression such as log(x).
    """

    def __init__(self, right: Node) -> None:
        self.intercept = True
        self.components: list[Expression] = []
        self._positions: dict[str, int] = {}
        if isinstance(right, Chain) and right.operator in (*COMPARISONS, "&"):
            raise _needs_protection(right)
        self.terms = sorted(self._expand(right, adding=True), key=len)

    def _expand(self, node: Node, adding: bool) -> list[Term]:
        match node:
            case Group(inner):
                return self._expand(inner, adding)
            case Literal(value) if value in (0, 1):
                self.intercept = bool(value) == adding
                return []
            case Prefix("+", operand):
                return self._expand(operand, adding)
            case Prefix("-", operand):
                self._expand(operand, not adding)
                return []
            case Prefix("!", Chain() as operand) if operand.operator in _ALGEBRA - {"%in%"}:
                raise _needs_protection(node)
            case Chain() if node.operator == "|":
                raise FormulaError(
                    f"`{source(node)}` is not accepted: there are no random effects. Enter the"
                    " group as factor(site), or for 'or' write I(a | b)."
                )
            case Chain(first, (("^", exponent),)):
                return _power(self._expand(first, adding), exponent)
            case Chain(first, rest) if all(operator in _ALGEBRA for operator, _ in rest):
                terms = self._expand(first, adding)
                for operator, operand in rest:
                    if operator == "%in%" and _lists_values(operand):
                        raise FormulaError(
                            f"Outside I(), `%in%` nests terms. Write I({source(node)})."
                        )
                    right = self._expand(operand, adding != (operator == "-"))
                    terms = _combine(operator, terms, right)
                return terms
        return [frozenset({self._component(node)})]

    def _component(self, node: Node) -> int:
        expression = compile_expression(node)
        if not expression.variables:
            raise FormulaError(
                f"`{expression.text}` is not a term, since it names no column. Put arithmetic"
                " inside I(), as in I(x/10), and write a column's name without quotes."
            )
        if expression.text not in self._positions:
            self._positions[expression.text] = len(self.components)
            self.components.append(expression)
        return self._positions[expression.text]


def _lists_values(node: Node) -> bool:
    start = node.first if isinstance(node, Chain) else node
    return isinstance(start, Literal) or (isinstance(start, Call) and start.function == "c")


def _needs_protection(node: Node) -> FormulaError:
    return FormulaError(
        f"R would read all of `{source(node)}` as one term. Put each comparison or negation"
        " inside I(), as in age + I(cd4 < 500)."
    )


def _combine(operator: str, left: list[Term], right: list[Term]) -> list[Term]:
    if operator == "+":
        return _distinct(left + right)
    if operator == "-":
        removed = set(right)
        return [term for term in left if term not in removed]
    if not left or not right:
        raise FormulaError(f"`{operator}` needs a term on each side. Put arithmetic inside I().")
    if operator == "%in%":
        return _interact(left, [frozenset().union(*right)])
    if operator == "/":
        return _distinct(left + _interact([frozenset().union(*left)], right))
    products = _interact(left, right)
    return _distinct(left + right + products) if operator == "*" else products


def _power(base: list[Term], exponent: Node) -> list[Term]:
    order = exponent.value if isinstance(exponent, Literal) else None
    if not base or not isinstance(order, float) or not order.is_integer() or order < 1:
        raise FormulaError(
            "Outside I(), `^` takes terms and a whole number, as in (a + b + c)^2. For a power"
            " write I(x^0.5)."
        )
    terms = base
    # No term has more components than the base has in all.
    for _ in range(min(int(order) - 1, len(frozenset().union(*base)))):
        previous, terms = terms, _interact(base, terms)
        if terms == previous:
            break
    return terms


def _interact(left: list[Term], right: list[Term]) -> list[Term]:
    limits.PAIRS.check(len(left) * len(right))
    return _distinct(a | b for a in left for b in right)


def _distinct(terms: Iterable[Term]) -> list[Term]:
    distinct = list(dict.fromkeys(terms))
    limits.TERMS.check(len(distinct))
    return distinct
