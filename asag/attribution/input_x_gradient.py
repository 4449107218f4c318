"""Input x gradient, through Captum: one pass, and a first-order guess at what zeroing each token would change."""

from collections.abc import Sequence

from captum.attr import InputXGradient

from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject
from asag.grader.network import ZERO_ID
from asag.grader.scoring import Grader


def explain(grader: Grader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    network = grader.network
    zeroed = grader.log_odds([subject.without_answer(ZERO_ID) for subject in subjects])
    method = InputXGradient(lambda embeddings, batch: network(batch, embeddings))
    found = {}
    for indices, batch in grader.batches([subject.encoded.input for subject in subjects]):
        products = method.attribute(network.embed(batch.ids).requires_grad_(), additional_forward_args=(batch,))
        for index, scores in zip(indices, products.detach().sum(-1).double().cpu().numpy(), strict=True):
            found[index] = Attribution(scores[subjects[index].encoded.positions], float(zeroed[index]), evaluations=2)
    return [found[index] for index in range(len(subjects))]
