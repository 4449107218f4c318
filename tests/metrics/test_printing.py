"""Tables as Markdown and LaTeX, and in the layouts of the two studies."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from markdown_it import MarkdownIt

from asag.attacks import GROUPS
from asag.metrics.printing import print_tables, text_table

pytestmark = pytest.mark.usefixtures("without_ray")

TYPED = r"a|b <img src=x> *c* [d](e) \input{f} 5% $_#&~^"


def long_answers_pass(rows):
    return [0.9 if len(row["answer"].split()) > 2 else 0.1 for row in rows]


def cells_of(markdown):
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    return [[(it.type, it.content) for it in token.children] for token in tokens if token.type == "inline"]


def test_a_cell_stays_text_in_markdown_and_in_latex(capsys):
    table = text_table("", ["Answer", "Share\n(%)"], [[f"{TYPED}\nmore", "1.0"], ["[x]", "2.0"]])
    print_tables([table], "markdown")
    texts = ["Answer", "Share (%)", f"{TYPED} more", "1.0", "[x]", "2.0"]
    assert cells_of(capsys.readouterr().out) == [[("text", text)] for text in texts]
    print_tables([table], "latex")
    latex = capsys.readouterr().out
    assert "\\begin{tabular}{lr}\n\\toprule\nAnswer & Share (\\%) \\\\\n" in latex
    assert r"\textbackslash{}input\{f\} 5\% \$\_\#\&\textasciitilde{}\textasciicircum{} more & 1.0 \\" in latex
    assert "\n{[}x] & 2.0" in latex


@pytest.fixture
def run(cli, tmp_path):
    """One of the two right answers passes, and neither wrong one. Written twice, all four do."""
    answers = {
        "answer": ["the sun warms it", "sun heat", "cold air", "the moon"],
        "label": ["correct"] * 2 + ["incorrect"] * 2,
    }
    shared = {"reference": "the sun", "corpus": "scientsbank", "split": "unseen-questions"}
    pq.write_table(
        pa.table(answers | {name: [value] * 4 for name, value in shared.items()}), tmp_path / "answers.parquet"
    )

    def of_recipe(recipe):
        options = ["--model", f"{__name__}:long_answers_pass", "--out", tmp_path / "run", "--format=markdown"]
        options += ["--set=text.tagger=textblob", "--set=text.stop_words=builtin", "--set=attack.random_items=3"]
        result = cli(
            "run", recipe, "--data", tmp_path / "answers.parquet", *options, "--set=attack.explained_answers=0"
        )
        assert result.status == 0, result.err
        return result.out

    return of_recipe


def test_willms_and_pado_ends_with_their_tables(run):
    *_, grading, overall, correct, incorrect, _ = run("willms-pado").split("**Willms and Padó 2022")
    assert "|  | SEB UQ |" in grading
    assert "| Willms and Padó | 74.1 |\n| This run | 73.3 |" in grading
    assert "| repeat-1x | -25.0 (-4.1) |" in overall
    assert "| repeat-1x | +50.0 (-4.5) |" in correct
    assert "| repeat-1x | -100.0 (-13.1) |" in incorrect


def test_exasag_ends_with_its_tables(run):
    printed = run("exasag")
    assert "| satisfactory | 1.00 | 0.50 | 0.67 |" in printed
    assert "| shap, the study | 0.96 (0.92) | 0.89 (0.81) | 0.83 (0.70) | 0.77 (0.62) | 0.63 (0.46) |" in printed


def test_evaluate_prints_every_row_and_any_table(run, cli, tmp_path):
    run("willms-pado")
    brief, whole = (cli("evaluate", tmp_path / "run", "--format=markdown", *it).out for it in ([], ["--all"]))
    assert all(f"| {name} " in whole.partition("Willms and Padó 2022")[0] for name in GROUPS["study"])
    assert brief.partition("Probes")[2].partition("**Willms")[0].count("| scientsbank") == 3
    rows = cli("evaluate", tmp_path / "run", "--table=confusion", "--format=jsonl").out.splitlines()
    assert [json.loads(row)["answers"] for row in rows] == [1, 1, 0, 2]
    assert (
        "correct & incorrect & 1 \\\\" in cli("evaluate", tmp_path / "run", "--table=confusion", "--format=latex").out
    )
    assert "| 0.3333 |" in cli("query", tmp_path / "run", "select 1 / 3", "--format=markdown").out
