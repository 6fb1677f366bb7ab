"""The examples in the README and the manual run, each page's from top to bottom."""

import re
from pathlib import Path

import pytest

import baldtr as bd

ROOT = Path(__file__).parent.parent


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if examples(page)]


@pytest.mark.filterwarnings("ignore::baldtr.BaldtrWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_runs(page, tmp_path, monkeypatch, request):
    if any("rpy2" in code for code in examples(page)):
        request.getfixturevalue("r")
    monkeypatch.chdir(tmp_path)
    assert len(examples(page)) == page.read_text("utf-8").count("```python")
    # The manual may take the import for granted, but the README must stand alone.
    names = {} if page.parent == ROOT else {"bd": bd}
    for number, code in enumerate(examples(page), 1):
        exec(compile(code, f"{page.name}, example {number}", "exec"), names)
