"""Lay a result out as text or as HTML. Both come from the same sections."""

import textwrap
from collections.abc import Sequence
from html import escape

import numpy as np
import pandas as pd

WRAPPER = textwrap.TextWrapper(100, subsequent_indent="  ", break_on_hyphens=False)
# A paragraph, or a table under its heading.
Section = str | tuple[str, pd.DataFrame]


class Page:
    """Prints as text, and shows as HTML in a notebook."""

    def __init__(self, sections: Sequence[Section]) -> None:
        self.sections = list(sections)

    def __repr__(self) -> str:
        parts = []
        for section in self.sections:
            if isinstance(section, str):
                parts.append("\n".join(map(WRAPPER.fill, section.split("\n"))))
            else:
                heading, table = section
                parts.append(f"{heading}\n{table.to_string(index=False)}".lstrip("\n"))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        parts = []
        for section in self.sections:
            if isinstance(section, str):
                parts.append("<p>" + escape(section).replace("\n", "<br>") + "</p>")
            else:
                heading, table = section
                parts.append(f"<p><b>{escape(heading)}</b></p>" * bool(heading))
                parts.append(table.to_html(index=False, escape=True, border=0))
        # These classes keep notebooks from reading a dollar sign in a label as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def readable(table: pd.DataFrame, level: float) -> pd.DataFrame:
    """Round a table of estimates to the digits that their errors leave meaningful."""
    errors = table["std_error"][table["std_error"] > 1e-12 * table["estimate"].abs()]
    digits = int(np.clip(1 - np.floor(np.log10(errors.min())), 0, 12)) if len(errors) else 3

    def number(value: float, digits: int = digits) -> str:
        return f"{value:z,.{digits}f}".replace("nan", "NaN")

    shown = table.copy()
    for name in ("estimate", "std_error"):
        shown[name] = table[name].map(number)
    shown["conf_low"] = [
        f"{number(low)} to {number(high)}"
        for low, high in zip(table["conf_low"], table["conf_high"], strict=True)
    ]
    if "ess" in table:
        shown["ess"] = table["ess"].map("{:,.0f}".format)
    if "p_value" in table:
        shown["p_value"] = table["p_value"].map(lambda p: "<0.001" if p < 0.001 else number(p, 3))
    headings = {
        "conf_low": f"{100 * level:g}% interval",
        "std_error": "SE",
        "ess": "ESS",
        "p_value": "p",
    }
    return shown.drop(columns="conf_high").rename(columns=headings)
