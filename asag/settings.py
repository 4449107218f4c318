"""The base of every component's typed settings."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from asag.errors import InputError, unknown_name
from asag.tables import DEFAULT_VARIANT


class Settings(BaseModel):
    """Immutable, and refuses keys that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Builds the settings, with one message that a user can act on where they are wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # Of the ways in which a value fails a union, the deepest is nearest to what was meant.
            problem = max(error.errors(), key=lambda problem: len(problem["loc"]))
            path = [str(part) for part in problem["loc"]]
            keys = cls.dotted_keys()
            key = max((".".join(path[:n]) for n in range(len(path) + 1)), key=lambda key: (key in keys, len(key)))
            if problem["type"] == "extra_forbidden" and key not in keys:
                raise unknown_name("setting", key, keys) from None
            reason = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"The setting {key} cannot be {problem['input']!r}: {reason}.") from None

    @classmethod
    def dotted_keys(cls) -> list[str]:
        keys = []
        for name, field in cls.model_fields.items():
            section = field.default if isinstance(field.default, Settings) else None
            keys += [f"{name}.{key}" for key in section.dotted_keys()] if section else [name]
        return keys

    def variant(self, *keys: str) -> str:
        """Names those of `keys` that differ from their default, such as `baseline=pad`."""
        fields = type(self).model_fields
        changed = [f"{key}={getattr(self, key)}" for key in sorted(keys) if getattr(self, key) != fields[key].default]
        return ",".join(changed) or DEFAULT_VARIANT
