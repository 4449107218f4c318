"""The base of every component's typed settings."""

from pydantic import BaseModel, ConfigDict

from asag.tables import DEFAULT_VARIANT


class Settings(BaseModel):
    """Immutable, and refuses keys that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def variant(self, *keys: str) -> str:
        """Names those of `keys` that differ from their default, such as `baseline=pad`."""
        fields = type(self).model_fields
        changed = [f"{key}={getattr(self, key)}" for key in sorted(keys) if getattr(self, key) != fields[key].default]
        return ",".join(changed) or DEFAULT_VARIANT
