"""Every query of docs/reference/queries.md gives rows on the demo's run."""

import ast
import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/reference/queries.md").read_text()
SQL, PYTHON = (re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL) for language in ("sql", "python"))


def test_no_block_of_the_page_is_missed():
    assert 2 * (len(SQL) + len(PYTHON)) == PAGE.count("```") > 0


@pytest.mark.parametrize("sql", SQL, ids=range(len(SQL)))
def test_sql(cli, demo, sql):
    result = cli("query", demo.run, sql, "--format", "jsonl")
    assert result.status == 0, result.err
    assert result.out.startswith("{")


@pytest.mark.parametrize("code", PYTHON, ids=range(len(PYTHON)))
def test_python(demo, code):
    names = {}
    exec(code.replace("runs/demo", str(demo.run)), names)
    result = names[ast.parse(code).body[-1].targets[0].id]
    assert len(result.dropna()) == len(result) > 1
