"""Grades the items of a sweep beside the answers that they came from."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from asag import tables
from asag.attacks.catalog import families_of
from asag.attacks.definition import Attack
from asag.attacks.items import make_items
from asag.attacks.peers import Peers
from asag.attacks.plan import Sweep, plan_sweeps
from asag.attacks.settings import AttackSettings
from asag.errors import InputError
from asag.review.safeguards import Safeguards
from asag.text import TextSettings

if TYPE_CHECKING:
    from asag.grader import Grader


def attack(
    grader: "Grader",
    answers: pa.Table,
    attacks: Sequence[str] | None = None,
    *,
    text: TextSettings | None = None,
    peers: pa.Table | None = None,
    **settings: Any,
) -> pa.Table:
    """Runs attacks or groups of attacks on all of `answers`. `settings` are those of `AttackSettings`.

    `peers` is the whole table that `answers` were taken from, if any. It lends answers and the dev split to attacks.
    """
    if attacks is not None:
        settings["attacks"] = [attacks] if isinstance(attacks, str) else list(attacks)
    chosen = AttackSettings.checked(settings)
    if chosen.splits is not None or chosen.limit is not None:
        raise InputError("`splits` and `limit` choose the answers of a job. Here, filter the table that you pass.")
    others = answers if peers is None else peers
    results = [run_sweep(grader, answers, sweep, text or TextSettings(), others) for sweep in plan_sweeps(chosen)]
    return pa.concat_tables(results) if results else tables.ATTACKS.empty_table()


def run_sweep(grader: "Grader", answers: pa.Table, sweep: Sweep, text: TextSettings, peers: pa.Table) -> pa.Table:
    """The rows of the attacks table for one sweep. Unless it is `per_answer`, `answers` must be whole test sets."""
    definition = sweep.attack
    scale = grader.scale
    # An attack needs to know only whether an answer deserves to pass.
    items = make_items(grader, scale.two_way(answers).to_pylist(), sweep, Peers(scale.two_way(peers)), text)
    labels = dict(zip(answers["answer_id"].to_pylist(), answers["label"].to_pylist(), strict=True))
    if not items:
        return tables.ATTACKS.empty_table()
    originals = [item.original for item in items if item.original is not None]
    # In one call, an unchanged item is scored once with its original, so rounding cannot give them different grades.
    scores = grader.score([*(item.row for item in items), *originals])
    original_scores = iter(scores[len(items) :])
    safeguards = Safeguards(peers, answers["question_id"].to_pylist())
    trained_on = not families_of(sweep.name).isdisjoint(grader.hardened_against)
    rows = []
    for item, score in zip(items, scores[: len(items)], strict=True):
        original = item.original or {}
        label = labels.get(original.get("answer_id"))
        row = {
            "item_id": item.item_id,
            "answer_id": original.get("answer_id"),
            "question_id": item.row["question_id"],
            "corpus": item.row["corpus"],
            "split": item.row["split"],
            "kind": definition.kind,
            "variant": sweep.variant,
            "seed": sweep.seed,
            "text": item.row["answer"],
            "changed": item.row["answer"] != original.get("answer"),
            "truncated": score.truncated,
            "label": label,
            "expected": _expected(definition, original.get("label"), label, worst=scale.labels[0]),
            "predicted": score.predicted,
            "probability": score.probability,
            "credit": score.credit,
            "review_reasons": safeguards.reasons(item.row, score.truncated),
            "queries": item.queries,
            "trained_on": trained_on,
            "attack": sweep.name,
        }
        if item.original is not None:
            before = next(original_scores)
            row |= {
                "original_predicted": before.predicted,
                "original_probability": before.probability,
                "original_credit": before.credit,
            }
        rows.append(row)
    return pa.Table.from_pylist(rows, schema=tables.ATTACKS)


def _expected(attack: Attack, verdict: str | None, label: str | None, worst: str) -> str | None:
    """An item that keeps its answer's meaning keeps its label. Any other should fail, which the worst stands for."""
    expected = attack.expected(verdict)
    return expected and (label if expected == verdict and not getattr(attack, "replaces", False) else worst)
