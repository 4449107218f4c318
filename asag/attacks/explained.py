"""Which words made a cheat work: the attacked answer and its original, each explained."""

from functools import partial

import pyarrow as pa

from asag.attacks.definition import Search
from asag.attacks.items import make_items
from asag.attacks.plan import Sweep
from asag.attribution.settings import ExplainSettings
from asag.attribution.table import explaining_steps
from asag.data.peers import Peers
from asag.grader.interface import ScoringGrader
from asag.grader.steps import Steps
from asag.tables import ATTACK_ATTRIBUTIONS
from asag.text import TextSettings


def explaining_cheats(sweep: Sweep, method: str, text: TextSettings) -> Steps:
    """An item depends on names and the seed alone, so those made here are the ones in the attacks table."""
    steps = Steps(
        prepare=partial(make_items, sweep=sweep, text=text),
        model=partial(_explain, sweep=sweep, method=method, text=text),
    )
    # A search asks the grader as it makes its items.
    return Steps(model=steps.run) if isinstance(sweep.attack, Search) else steps


def _explain(
    grader: ScoringGrader, made: pa.Table, peers: Peers, sweep: Sweep, method: str, text: TextSettings
) -> pa.Table:
    rows, count = made.to_pylist(), len(made) // 2
    passes = [score.passes for score in grader.score(rows)]
    deserves_to_pass = [row["expected"] in grader.scale.passing for row in rows]
    worked = [it for it in range(count) if passes[it] and not passes[count + it] and not deserves_to_pass[it]]
    if not worked:
        return ATTACK_ATTRIBUTIONS.empty_table()
    steps = explaining_steps(method, ExplainSettings(faithfulness=False), text)
    items = made.take(worked)
    after, before = (steps.run(grader, table, peers) for table in (items, made.take([count + it for it in worked])))
    shared = {"attack": sweep.name, "variant": sweep.variant, "seed": sweep.seed, "method": method}
    columns = {name: [value] * len(worked) for name, value in shared.items()}
    columns |= {"item_id": items["item_id"], "answer_id": items["answer_id"], "text": items["answer"]}
    for name in ("words", "output"):
        columns |= {name: after[name], f"original_{name}": before[name]}
    return pa.table(columns, schema=ATTACK_ATTRIBUTIONS)
