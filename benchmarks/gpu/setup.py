"""What every part of the GPU benchmark is given."""

from dataclasses import dataclass

from benchmarks.bench import Bench


@dataclass
class Setup:
    """The small grader and the large one. They share the data and the folder for output."""

    small: Bench
    large: Bench
    tiny: bool

    @property
    def sizes(self) -> dict[str, Bench]:
        return {"small": self.small, "large": self.large}
