"""Integrals from 0 to 1 of many curves at once, each known at places of its own."""

import torch
import torch.nn.functional as F


def stretch_integrals(places: torch.Tensor, values: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
    """Of the natural cubic spline through each row's first `counts` places, which rise and lie inside (0, 1).

    `places` is [rows, knots], with 1 after a row's last, and `values` is [rows, knots, curves]. The result is
    [rows, knots + 1, curves]: from 0 to the first place, between neighbours, on to 1, and then zeros.
    """
    knots, last = torch.arange(places.shape[1], device=places.device)[:, None], (counts - 1)[:, None, None]
    widths = torch.where(knots[:-1] < last, places.diff()[..., None], 1)
    rises = values.diff(dim=1) / widths

    # The second derivatives. They are 0 at both ends, where the system's rows are those of the identity.
    is_inner = (knots > 0) & (knots < last)
    before, after = F.pad(widths, (0, 0, 1, 0)) * is_inner, F.pad(widths, (0, 0, 0, 1)) * is_inner
    system = torch.where(is_inner, 2 * (before + after), 1)[..., 0].diag_embed()
    system += before[:, 1:, 0].diag_embed(-1) + after[:, :-1, 0].diag_embed(1)
    bends, _ = torch.linalg.solve_ex(system, 6 * F.pad(rises.diff(dim=1), (0, 0, 1, 1)) * is_inner)

    def at(tensor: torch.Tensor, knot: torch.Tensor) -> torch.Tensor:
        return tensor.gather(1, knot.expand(-1, 1, tensor.shape[2]))

    def beyond(end: torch.Tensor, neighbour: torch.Tensor, reach: torch.Tensor) -> torch.Tensor:
        """The cubic between the two goes on for `reach` past `end`."""
        width, bend = at(widths, end.minimum(neighbour)), at(bends, neighbour)
        slope = (at(values, neighbour) - at(values, end)) / width - width * bend / 6
        return at(values, end) * reach - slope * reach**2 / 2 - bend / width * reach**4 / 24

    between = widths * (values[:, :-1] + values[:, 1:]) / 2 - widths**3 * (bends[:, :-1] + bends[:, 1:]) / 24
    first = torch.zeros_like(last)
    opening = beyond(first, first + 1, places[:, :1, None])
    closing = beyond(last, last - 1, 1 - at(places[..., None], last))
    from_first = F.pad(between * (knots[:-1] < last), (0, 0, 0, 1))
    return torch.cat([opening, torch.where(knots == last, closing, from_first)], 1)
