"""The grade stage: a grade for each answer, and whether a person must check it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from asag.pipeline.stages.stage import Stage

if TYPE_CHECKING:
    from asag.grader.interface import Ability, Profile
    from asag.pipeline.request import Request
    from asag.pipeline.tasks import Task
    from asag.recipe import Recipe
    from asag.runs.folder import RunFolder


def _tasks(recipe: Recipe, abilities: frozenset[Ability]) -> list[Task]:
    from asag.pipeline.tasks import Task
    from asag.review.grades import grading_steps

    return [Task("grade", "grades", grading_steps(recipe.review))]


def _store_thresholds(run: RunFolder, request: Request, grader: Profile) -> list[str]:
    from asag.data.peers import Peers
    from asag.review.notes import review_notes
    from asag.review.thresholds import thresholds

    peers = Peers(request.answers)
    found = thresholds(grader.calibration, request.recipe.review, peers)
    run.write_table("thresholds/part-00000.parquet", found)
    kinds = {grader.calibration.has_seen({"question": text, "references": keys}) for text, keys in peers.wordings}
    return review_notes(row for row in found.to_pylist() if row["seen_question"] in kinds)


def _count_grades(run: RunFolder) -> Iterator[str]:
    import pyarrow.compute as pc

    count = run.dataset("grades").count_rows
    if total := count():
        yield f"{count(pc.field('needs_review'))} of {total} answers are flagged for review."
    if cut := count(pc.field("context_truncated")):
        yield f"For {cut} answers, the question or the reference was too long to be read whole."


STAGE = Stage(
    summary="Grade every answer.",
    title="Grades",
    outputs=("grades", "thresholds", "final_grades", "criterion_grades"),
    sections=("review",),
    tasks=_tasks,
    fixed_settings=lambda request: request.recipe.dotted("review"),
    before=_store_thresholds,
    after=_count_grades,
)
