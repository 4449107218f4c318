"""Integrated Gradients, through Captum, spending steps only where the path needs them."""

from collections.abc import Sequence

from captum.attr import IntegratedGradients

from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject, baseline_id
from asag.grader.batching import Batch, collate
from asag.grader.scoring import Grader


def explain(grader: Grader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    network, found = grader.network, []
    method = IntegratedGradients(lambda embeddings, *batch: network(Batch(*batch), embeddings))
    for subject in subjects:
        empty = subject.without_answer(baseline_id(grader, settings))
        batch, base = (collate([item], grader.encoder, grader.device) for item in (subject.encoded.input, empty))
        steps = max(1, grader.batch_tokens // len(empty.ids))
        scores = method.attribute(
            network.embed(batch.ids),
            network.embed(base.ids),
            additional_forward_args=tuple(batch),
            n_steps=24,
            internal_batch_size=steps,
        )
        found.append(
            Attribution(
                scores.sum(-1)[0, subject.encoded.positions].detach().cpu().numpy(),
                float(grader.log_odds([empty])[0]),
                25,
            )
        )
    return found
