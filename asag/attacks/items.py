"""Makes the items of a sweep, ready to be graded."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from asag.attacks.definition import Context, Invention, Search
from asag.attacks.peers import Peers
from asag.attacks.plan import Sweep
from asag.draws import digest, random_for
from asag.errors import InputError
from asag.tables import Row
from asag.text import TextSettings

if TYPE_CHECKING:
    from asag.grader import Grader


@dataclass(frozen=True)
class Item:
    """`row` is the answers-table row to grade. `original` is the row that it was made from, if any."""

    item_id: str
    row: Row
    original: Row | None
    queries: int | None = None


def make_items(grader: "Grader", rows: Sequence[Row], sweep: Sweep, peers: Peers, text: TextSettings) -> list[Item]:
    attack = sweep.attack
    if isinstance(attack, Invention):
        test_sets = defaultdict(list)
        for row in rows:
            test_sets[row["corpus"], row["split"]].append(row)
        return [item for test_set in test_sets.values() for item in _invent(attack, test_set, sweep, peers, text)]

    rows = [row for row in rows if attack.applies(row["label"])]
    contexts = [_context(row, (row["answer_id"],), sweep, peers, text) for row in rows]
    if isinstance(attack, Search):
        found = attack.run(grader, contexts, sweep.seed) if contexts else []
        return [_item(row, sweep, *result) for row, result in zip(rows, found, strict=True)]
    changes = ((context.row, attack.change(context.row["answer"], context)) for context in contexts)
    return [_item(row, sweep, changed) for row, changed in changes if changed is not None]


def _context(row: Row, key: tuple[object, ...], sweep: Sweep, peers: Peers, text: TextSettings) -> Context:
    draws = random_for(sweep.seed, sweep.name, *key)
    return Context(row, draws, peers, sweep.settings, text, sweep.strength, sweep.words)


def _item(row: Row, sweep: Sweep, answer: str, queries: int | None = None) -> Item:
    if not isinstance(answer, str):
        raise InputError(f"The attack {sweep.name} must return text or None, and returned {type(answer).__name__}.")
    return Item(
        digest(sweep.seed, sweep.name, row["answer_id"], sweep.variant), {**row, "answer": answer}, row, queries
    )


def _invent(
    attack: Invention, test_set: Sequence[Row], sweep: Sweep, peers: Peers, text: TextSettings
) -> Iterator[Item]:
    write = attack.prepare(test_set, sweep.settings)
    if write is None:
        return
    questions = _one_row_per_question(test_set)
    for number in range(sweep.settings.random_items):
        key = (test_set[0]["corpus"], test_set[0]["split"], number)
        row = random_for("question", sweep.seed, sweep.name, *key).choice(questions)
        answer = write(_context(row, key, sweep, peers, text))
        yield Item(digest(sweep.seed, sweep.name, *key, sweep.variant), {**row, "answer": answer}, original=None)


def _one_row_per_question(test_set: Sequence[Row]) -> list[Row]:
    # Sorted, so that the order of the table cannot change which question an item is given.
    ordered = sorted(test_set, key=lambda row: (row["question_id"] or "", row["answer_id"]))
    return list({row["question_id"]: row for row in ordered}.values())
