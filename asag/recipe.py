"""A recipe: every setting of a run, read from YAML and from the command line."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field

from asag.attacks.settings import AttackSettings
from asag.attribution.settings import ExplainSettings
from asag.data.settings import DataSettings
from asag.errors import InputError, unknown_name
from asag.grader.default import DEFAULT
from asag.grader.settings import EndpointSettings, GraderSettings, Inputs, Precision, PromptSettings
from asag.locations import Location, ModelLocation
from asag.review.thresholds import ReviewSettings
from asag.settings import Settings
from asag.text.settings import TextSettings
from asag.training.settings import HardenSettings, Range, TrainSettings

BUNDLED = Path(__file__).parent / "recipes"
# Dictionaries, whose keys are the user's own.
_OPEN_SECTIONS = ("data.columns", "prompt.replies", "endpoint.options")


class NodeGroup(Settings):
    nodes: int = Field(ge=0)
    cpus: float = Field(ge=0)
    gpus: float = Field(default=0, ge=0)


class ClusterSettings(Settings):
    executor: Literal["auto", "ray", "in-process"] = "auto"
    device: Literal["auto", "cpu", "gpu"] = "auto"
    gpus_per_actor: float = Field(default=1.0, gt=0, le=1)
    cpus_per_actor: int | None = Field(default=None, ge=1)
    max_actors: int | None = Field(default=None, ge=1)
    full_scale: list[NodeGroup] = []
    patience: float = Field(default=30.0, ge=2)


class Recipe(Settings):
    title: str | None = None
    note: str | None = None
    study: Literal["willms-pado", "exasag"] | None = None
    model: ModelLocation = DEFAULT
    inputs: Inputs | list[Inputs] | None = None
    max_tokens: int | list[int] | Range | None = None
    max_windows: int | None = Field(default=None, ge=1)
    nearest_references: int | list[int] | None = None
    precision: Precision = "auto"
    batch_tokens: int | None = Field(default=None, ge=1)
    shortcuts: bool = True
    trust_remote_code: bool = False
    allow_pickle: bool = False
    corrections: list[Location] = Field(default=[], description="Runs whose people's grades become labels.")

    data: DataSettings = DataSettings()
    text: TextSettings = TextSettings()
    prompt: PromptSettings = PromptSettings()
    endpoint: EndpointSettings = EndpointSettings()
    train: TrainSettings = TrainSettings()
    review: ReviewSettings = ReviewSettings()
    harden: HardenSettings = HardenSettings()
    explain: ExplainSettings = ExplainSettings()
    attack: AttackSettings = AttackSettings()
    cluster: ClusterSettings = ClusterSettings()

    @property
    def grader_values(self) -> dict[str, Any]:
        """Those that a trial of the search takes."""
        return {name: getattr(self, name) for name in GraderSettings.model_fields if name not in ("prompt", "endpoint")}

    @property
    def grader(self) -> GraderSettings:
        """A setting that was searched is left to the trained model, which knows the value that won."""
        values = {name: value for name, value in self.grader_values.items() if not isinstance(value, list | Range)}
        scale = self.data.model_dump(include={"labels", "pass_mark"}, exclude_none=True)
        return GraderSettings.checked(
            values | {"prompt": self.prompt.model_copy(update=scale), "endpoint": self.endpoint}
        )

    def with_values(self, values: Mapping[str, Any]) -> "Recipe":
        """A copy with the given dotted keys changed."""
        settings, keys = self.model_dump(), self.dotted_keys()
        for key, value in values.items():
            *sections, name = key.split(".")
            if key not in keys and ".".join(sections) not in _OPEN_SECTIONS:
                raise unknown_name("setting", key, keys)
            target = settings
            for section in sections:
                target = target[section]
            target[name] = value
        return Recipe.checked(settings)

    def anchored(self, folder: Path) -> "Recipe":
        """A copy whose relative paths count from `folder`, so that a later stage finds them from anywhere."""
        return Recipe.checked(self.model_dump(context={"folder": folder}))

    def dotted(self, section: str) -> dict[str, Any]:
        return {f"{section}.{key}": value for key, value in getattr(self, section).model_dump(mode="json").items()}


def _bundled() -> dict[str, Path]:
    return {path.stem: path for path in BUNDLED.glob("*.yaml")}


def is_bundled(name: str) -> bool:
    return name in _bundled()


def load_recipe(name: str) -> Recipe:
    """A bundled recipe by name, or a YAML file. A relative path in it counts from the file's folder."""
    path = _bundled().get(name, Path(name).expanduser())
    if not path.is_file():
        raise unknown_name("recipe", name, _bundled())
    values = _parse_yaml(path.read_bytes(), f"The recipe {name}") or {}
    if not isinstance(values, dict):
        raise InputError(f"The recipe {name} must hold `key: value` lines.")
    recipe = Recipe.checked(values)
    return recipe.anchored(path.parent)


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """`key=value` pairs, with each value read as YAML."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes key=value, such as train.epochs=2, and got {assignment!r}.")
        values[key.strip()] = _parse_yaml(value, f"The value of {key}")
    return values


def _parse_yaml(source: str | bytes, what: str) -> Any:
    try:
        return yaml.safe_load(source)
    except yaml.YAMLError as error:
        raise InputError(f"{what} is not valid YAML: {' '.join(str(error).split())}") from None
