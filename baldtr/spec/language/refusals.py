"""What to write in place of the parts of R, and of Python, that the language leaves out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from baldtr.errors import FormulaError, LimitError, suggestion

_BARE_COLUMN = "Name the column alone, in backticks if it holds unusual characters."
_ASSIGNMENT = "It assigns in R. Write `==` to compare, or `x < -1` with a space."
_PRECOMPUTE = "Compute it as a column of the frame."


def _spread(advice: dict[str, str]) -> dict[str, str]:
    return {word: text for words, text in advice.items() for word in words.split()}


_SYMBOLS = _spread(
    {
        ".": "Name each column, so that neither the id nor an outcome slips in.",
        "$ @": _BARE_COLUMN,
        "[ ]": "For a set of values write x %in% c(1, 2), and for an earlier value x_lag1.",
        "= <- <<- -> ->> :=": _ASSIGNMENT,
        "&& and AND": "Write `&`.",
        "|| or OR": "Write `|`.",
        "not NOT !": "Write `!`, as in !(x %in% c(1, 2)).",
        "in": "Write x %in% c(1, 2).",
        "is": "Write `==`, or is.na(x).",
        "<> ≠": "Write `!=`.",
        "=< ≤": "Write `<=`.",
        "=> ≥": "Write `>=`.",
        "//": "Write `%/%`.",
        "%": "For a remainder write `%%`.",
        "if else": "Write ifelse(test, yes, no).",
        "function for while repeat { } ; \\ |>": "A formula is not a program. " + _PRECOMPUTE,
        "#": "Remove the comment.",
        "NULL": "Leave it out.",
        "~": "A formula has one `~`; a condition may start with one. For negation write `!`.",
        "\" ' `": "Close the quotation.",
        "“ ” ‘ ’": "Use straight quotation marks.",
    }
)

_FUNCTIONS = _spread(
    {
        "lag lead shift diff": "For an earlier value write <column>_lag<k>, such as cd4_lag1.",
        "offset": "Enter the column as an ordinary term.",
        "s te ti lo rcs pspline cr cc": "For a smooth curve write ns(x, df = 4).",
        "C strata": "Write factor(x).",
        "Q": _BARE_COLUMN,
        "center standardize": "Write scale(x), or scale(x, scale = FALSE) to centre only.",
        "mean median sd var sum quantile range rank length nrow cumsum": (
            "It would mix the rows of different subjects. Write the number itself, compute a"
            " column, or in a formula use scale(x)."
        ),
        "min max": "Write pmin() or pmax() to compare within a row, or the number itself.",
        "any all": "Join the conditions with `|` or `&`.",
        "seq rep list": "List the values with c(), or as a range a:b.",
        "interaction": "Write a:b.",
        "between": "Write x >= a & x <= b.",
        "if_else case_when": "Write ifelse(test, yes, no).",
        "cbind Surv": "Name one column.",
    }
)


def refuse_symbol(symbol: str) -> FormulaError:
    if symbol in _SYMBOLS:
        return FormulaError(f"`{symbol}` is not accepted here. {_SYMBOLS[symbol]}")
    return FormulaError(
        f"`{symbol}` is not expected here. Check for a missing operator or parenthesis, and put"
        " a name that holds spaces or signs in backticks."
    )


def refuse_function(name: str, known: Iterable[str]) -> FormulaError:
    plain = name.removeprefix("np.").rpartition("::")[2]
    advice = _FUNCTIONS.get(plain) or _PRECOMPUTE + suggestion(plain, known)
    return FormulaError(f"The function `{name}()` is not accepted. {advice}")


@contextmanager
def located(text: str) -> Iterator[None]:
    """Say which piece of text an error is about."""
    try:
        yield
    except (FormulaError, LimitError) as error:
        shown = text if len(text) <= 120 else text[:117] + "..."
        raise type(error)(f"In `{shown}`: {error}") from None
