"""The most memory that a training takes on its device, worked out before it starts."""

from collections.abc import Sequence

from asag.grader.cross_encoder.model import CrossEncoder
from asag.tables import Row
from asag.training.passes import token_budget
from asag.training.settings import TrialSettings

# A weight, its gradient and Adam's two moments in float32, and autocast's 16-bit copy.
_BYTES_FOR_A_PARAMETER = 18
# What a layer keeps of a token for the backward pass, for each unit of its width and for each token that a head sees.
# These are twice the 16-bit figures of Korthikanti et al. 2022, so they hold for float32 too.
_BYTES_FOR_WIDTH, _BYTES_FOR_ATTENTION = 68, 10


def training_bytes(grader: CrossEncoder, rows: Sequence[Row], settings: TrialSettings) -> int:
    """Errs on the high side: every parameter counts as trained, and every answer of a batch as the longest."""
    config = grader.network.model.config
    longest = max(grader.tokens(answer.input) for answer in grader.encoder.prepare(rows))
    examples = 1 + settings.robust + 2 * bool(settings.rationale_weight)
    tokens = min(settings.batch_size * examples * longest, max(token_budget(grader), examples * longest))
    attended = getattr(config, "num_attention_heads", 0) * min(longest, grader.encoder.max_tokens)
    for_a_token = config.num_hidden_layers * (_BYTES_FOR_WIDTH * config.hidden_size + _BYTES_FOR_ATTENTION * attended)
    parameters = sum(parameter.numel() for parameter in grader.network.parameters())
    return int(_BYTES_FOR_A_PARAMETER * parameters + tokens * for_a_token)
