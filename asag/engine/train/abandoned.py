"""Giving back the CPUs and GPUs of trials that Tune has stopped.

Such a trial's placement group outlives it. Ray Train removes the group only where a dashboard runs, which a private
Ray lacks, and never if the trial was still starting. Later trials and stages would wait for that room for ever.
"""

import time
from typing import Any

import ray
from ray.util.placement_group import PlacementGroup, placement_group_table, remove_placement_group

# A trial's workers move in at once, so this is ample on a busy machine too.
_SECONDS_EMPTY = 15.0
_SECONDS_BETWEEN_LOOKS = 3.0


class AbandonedGroups:
    """Watches the placement groups with CPUs that this job makes from now on."""

    def __init__(self) -> None:
        self._earlier = set(placement_group_table())
        self._empty_since: dict[str, float] = {}
        self._looked_at = 0.0

    def look(self) -> None:
        """Removes those that no worker has used for a while."""
        now = time.monotonic()
        if now - self._looked_at < _SECONDS_BETWEEN_LOOKS:
            return
        free, self._looked_at = ray.available_resources(), now
        empty = [group for group, cpus in self._cpus().items() if free.get(f"CPU_group_{group}") == cpus]
        self._empty_since = {group: self._empty_since.get(group, now) for group in empty}
        for group, since in self._empty_since.items():
            if now - since > _SECONDS_EMPTY:
                _remove(group)

    def close(self) -> None:
        """Once the trials have ended, all that is left is abandoned."""
        for group in self._cpus():
            _remove(group)

    def _cpus(self) -> dict[str, float]:
        # A group's id ends with that of its job.
        job = ray.get_runtime_context().get_job_id()
        groups: dict[str, Any] = placement_group_table()
        cpus = {
            group: sum(bundle.get("CPU", 0) for bundle in about["bundles"].values())
            for group, about in groups.items()
            if group.endswith(job) and group not in self._earlier and about["state"] != "REMOVED"
        }
        return {group: count for group, count in cpus.items() if count}


def _remove(group: str) -> None:
    remove_placement_group(PlacementGroup(ray.PlacementGroupID(bytes.fromhex(group))))
