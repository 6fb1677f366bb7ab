"""Tree to program: checks every call, and works out the constants, before any data are seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from baldtr.errors import FormulaError, some, suggestion
from baldtr.spec.language.expression import Apply, Expression, Instruction, Learn, Read
from baldtr.spec.language.functions import INFIX, NAMED, PREFIX, Function, Role
from baldtr.spec.language.refusals import refuse_function
from baldtr.spec.language.syntax import Call, Chain, Group, Literal, Name, Node, Prefix, source
from baldtr.spec.language.values import NA, Labels, Numbers, Value, from_literal

_Program = list[Instruction]
_WHOLE_TERM = "poly(), ns() and bs() give several columns, so they cannot be inside an expression."
_ONE_VALUE = (
    "A list of values cannot be matched up with rows. To test for any of them write x %in% c(1, 2)."
)


def compile_expression(node: Node) -> Expression:
    with np.errstate(all="ignore"):
        program = _compile(node)
    constant = _constant(program)
    if constant is not None and len(constant) != 1:
        raise FormulaError(_ONE_VALUE)
    if any(isinstance(step, Learn) and step.basis for step in program[:-1]):
        raise FormulaError(_WHOLE_TERM)
    return Expression(source(node), tuple(program))


def _constant(program: _Program) -> Value | None:
    last = program[-1]
    return last if isinstance(last, Numbers | Labels) else None


def _compile(node: Node) -> _Program:
    match node:
        case Name(name):
            return [Read(name)]
        case Literal(value):
            return [from_literal(value)]
        case Group(inner):
            return _compile(inner)
        case Prefix(operator, operand):
            return _apply(operator, PREFIX[operator], [_compile(operand)], {})
        case Chain(first, rest):
            program = _compile(first)
            for operator, operand in rest:
                function = INFIX[operator]
                operands = [program] if function.options else [program, _compile(operand)]
                options = dict.fromkeys(function.options, operand)
                program = _apply(operator, function, operands, options)
            return program
        case Call(name):
            if name not in NAMED:
                raise refuse_function(name, NAMED)
            nodes, options = _match_arguments(node, NAMED[name])
            return _apply(f"{name}()", NAMED[name], list(map(_compile, nodes)), options)


def _match_arguments(call: Call, function: Function) -> tuple[list[Node], dict[str, Node]]:
    """Named arguments first, and then the rest by position, as in R."""
    name, parameters = call.function, [*function.operands, *function.options]
    given: dict[str, Node] = {}
    for key, node in call.arguments:
        if key in given:
            raise FormulaError(f"`{name}()` is given `{key}` twice.")
        if key in parameters:
            given[key] = node
        elif key is not None:
            raise FormulaError(
                f"`{name}()` has no argument `{key}` here; it takes"
                f" {some(parameters, 10) or 'values alone'}. To compare, write `==`."
                + suggestion(key, parameters)
            )
    unnamed = [node for key, node in call.arguments if key is None]
    if not function.operands:
        if not unnamed:
            raise FormulaError(f"`{name}()` needs at least one value.")
        return unnamed, given
    free = [p for p in parameters if p not in given and p not in function.named_only]
    if len(unnamed) > len(free):
        raise FormulaError(f"`{name}()` has too many arguments; it takes {some(parameters, 10)}.")
    given.update(zip(free, unnamed, strict=False))
    for parameter in (*function.operands, *function.required):
        if parameter not in given:
            raise FormulaError(f"`{name}()` needs the argument `{parameter}`.")
    return [given.pop(operand) for operand in function.operands], given


def _option(name: str, function: Function, key: str, node: Node) -> Value:
    # A column is never a switch, so here T and F can only be R's shorthand.
    if function.takes_flag(key) and isinstance(node, Name) and node.name in ("T", "F"):
        return from_literal(node.name == "T")
    value = _constant(_compile(node))
    if value is None:
        what = "The right side" if key == "table" else f"The argument `{key}`"
        raise FormulaError(
            f"{what} of `{name}` must be written out, as in 2 or c(1, 2), and `{source(node)}`"
            " depends on a column. Put a label in quotes."
        )
    return value


def _apply(
    name: str, function: Function, operands: Sequence[_Program], given: dict[str, Node]
) -> _Program:
    options = {
        key.lower().replace(".", "_"): function.options[key](
            key, _option(name, function, key, node)
        )
        for key, node in given.items()
    }
    constants = [value for value in map(_constant, operands) if value is not None]
    lists = {len(value) for value in constants} - {1}
    learns = function.role in (Role.LEARNED, Role.BASIS)
    if len(constants) == len(operands):
        if learns:
            raise FormulaError(f"`{name}` needs a column.")
        if len(lists) > 1 and function.role is not Role.LIST:
            raise FormulaError(f"`{name}` is given lists of different lengths.")
        return [replace(function.run(*constants, **options), constant=True)]
    if function.role is Role.LIST:
        raise FormulaError(
            f"`{name}` takes constants here, not columns. Put a label in quotes; for a product"
            " write `*`, and for a choice among columns x == a | x == b."
        )
    if lists:
        raise FormulaError(_ONE_VALUE)
    # A dry run on NA brings out bad options now, and not midway through an analysis.
    if learns:
        function.run(np.zeros(1), **options)
    elif options:
        function.run(*[NA] * len(operands), **options)
    program = [step for operand in operands for step in operand]
    if learns:
        return [*program, Learn(name, function.run, options, function.role is Role.BASIS)]
    return [*program, Apply(function.run, len(operands), options)]
