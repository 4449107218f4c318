"""Changes answers as a student might, to see whether the grader is fooled. docs/attacks.md describes each attack."""

from asag.attacks.catalog import ATTACKS, GROUPS
from asag.attacks.plan import Sweep, plan_sweeps
from asag.attacks.run import attack, run_sweep
from asag.attacks.settings import AttackSettings

__all__ = ["ATTACKS", "GROUPS", "AttackSettings", "Sweep", "attack", "plan_sweeps", "run_sweep"]
