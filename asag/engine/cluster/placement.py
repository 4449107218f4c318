"""How many actors or trials the cluster can hold, and what each one gets."""

from dataclasses import dataclass
from typing import Any

import ray

from asag.engine.cluster.session import is_private, launcher_config
from asag.errors import InputError
from asag.recipe import ClusterSettings, NodeGroup

# Past this, more threads do little for one model on short texts.
_MOST_CPUS_FOR_ONE = 16
# Four bytes for a weight, and one for a batch's activations. An actor's libraries come on top.
_BYTES_FOR_A_WEIGHT, _BYTES_BESIDE_THE_MODEL = 5, 0.7 * 2**30
# A weight, its gradient and Adam's two moments. What frozen layers save is left for the activations.
_BYTES_FOR_A_TRAINED_WEIGHT = 16


@dataclass(frozen=True)
class Placement:
    """The CPUs and GPUs of one worker, and how many such workers fit at once.

    `grows` says that an autoscaler may have yet to start their nodes. `patience` is how many seconds a lost node has
    to come back.
    """

    cpus: int
    gpus: float
    slots: int
    grows: bool = False
    patience: float = ClusterSettings().patience


def place(settings: ClusterSettings, wanted: int, together: int = 1, whole_gpus: bool = False) -> Placement:
    """Sizes up to `wanted` workers, of which `together` must run at the same time."""
    possible = _nodes_at_full_scale(settings)
    nodes = possible or _live_resources()
    on_gpu = settings.device == "gpu" or (settings.device == "auto" and any(node.get("GPU") for node in nodes))
    gpus = (1.0 if whole_gpus else settings.gpus_per_actor) if on_gpu else 0.0
    wanted = min(wanted, max(settings.max_actors or wanted, together))

    # Separate workers use cores better than the threads of one, so a worker gets only the cores that others leave.
    roomy = (cpus for cpus in range(_MOST_CPUS_FOR_ONE, 1, -1) if not on_gpu and _slots(nodes, cpus, gpus) >= wanted)
    cpus = settings.cpus_per_actor or next(roomy, 1)
    placement = Placement(cpus, gpus, min(_slots(nodes, cpus, gpus), wanted), bool(possible), settings.patience)
    if lack := _lack(nodes, placement, together):
        raise InputError(lack)
    return placement


def within_memory(settings: ClusterSettings, weights: int, trained: bool = False) -> ClusterSettings:
    """On a user's own machine, no more CPU workers than its memory holds. They then share out its cores."""
    if not (weights and is_private() and settings.device == "cpu") or settings.max_actors:
        return settings
    memory = sum(node["memory"] for node in _live_resources())
    for_a_weight = _BYTES_FOR_A_TRAINED_WEIGHT if trained else _BYTES_FOR_A_WEIGHT
    fitting = int(memory // (for_a_weight * weights + _BYTES_BESIDE_THE_MODEL))
    return settings.model_copy(update={"max_actors": max(fitting, 1)})


def lack_of_room(placement: Placement, together: int) -> str | None:
    """Says what is missing, if the nodes that are up cannot hold workers that were sized earlier."""
    return _lack(_live_resources(), placement, together)


def _lack(nodes: list[dict[str, float]], placement: Placement, together: int) -> str | None:
    if _slots(nodes, placement.cpus, placement.gpus) >= together:
        return None
    totals = {name: sum(node.get(name, 0) for node in nodes) for name in ("CPU", "GPU")}
    return (
        f"This job needs {together} worker(s) of {placement.cpus} CPU and {placement.gpus:g} GPU each, and the "
        f"cluster has {totals['CPU']:g} CPU and {totals['GPU']:g} GPU. "
        "Add nodes, ask for less with train.workers and the cluster settings, "
        "or say in cluster.full_scale which nodes an autoscaler may start."
    )


def _slots(nodes: list[dict[str, float]], cpus: int, gpus: float) -> int:
    by_cpu = [int(node.get("CPU", 0) // cpus) for node in nodes]
    by_gpu = [int(node.get("GPU", 0)) * int(1 / gpus) for node in nodes] if gpus else by_cpu
    return sum(map(min, by_cpu, by_gpu))


def spare_cpus(settings: ClusterSettings, placement: Placement) -> int:
    """Those that actors on GPUs leave. None count unless each GPU's node has some, since any other may be lost."""
    if not placement.gpus:
        return 0
    nodes = _nodes_at_full_scale(settings) or _live_resources()
    if any(node.get("CPU", 0) <= node["GPU"] / placement.gpus * placement.cpus for node in nodes if node.get("GPU")):
        return 0
    return int(sum(node.get("CPU", 0) for node in nodes)) - placement.slots * placement.cpus


def live_nodes() -> dict[str, dict[str, Any]]:
    """By their ids."""
    return {node["NodeID"]: node for node in ray.nodes() if node["Alive"]}


def _live_resources() -> list[dict[str, float]]:
    return [node["Resources"] for node in live_nodes().values()]


def _nodes_at_full_scale(settings: ClusterSettings) -> list[dict[str, float]]:
    """Every node that an autoscaler may start, so that a job waits for GPUs that are not up yet. Empty without one."""
    if is_private():
        return []
    return _listed(settings.full_scale) or _launcher_nodes(launcher_config())


def _listed(groups: list[NodeGroup]) -> list[dict[str, float]]:
    return [{"CPU": group.cpus, "GPU": group.gpus} for group in groups for _ in range(group.nodes)]


def _launcher_nodes(config: dict[str, Any]) -> list[dict[str, float]]:
    kinds, most = config.get("available_node_types", {}).values(), config.get("max_workers", 0)
    workers = [kind.get("resources", {}) for kind in kinds for _ in range(kind.get("max_workers", most))]
    # The launcher for a user's own machines lists no resources, and starts every node at once.
    if not any(node.get("CPU") for node in workers):
        return []
    workers.sort(key=lambda node: (node.get("GPU", 0), node.get("CPU", 0)), reverse=True)
    return [config["available_node_types"][config["head_node_type"]].get("resources", {}), *workers[:most]]
