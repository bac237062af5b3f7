"""The base class of the typed, validated sections of params.yaml."""

from pathlib import Path
from typing import Any, ClassVar, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from e2e_core.errors import InputError, add_error_location, format_choices, quote_value

PARAMS_PATH = Path("params.yaml")


def read_yaml(path: Path) -> Any:
    """Return a YAML file's content with every scalar as a string.

    Typed fields convert them later, so that `1e-5` becomes a float and the slot value `no` stays a string.
    """
    try:
        return yaml.load(path.read_bytes(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid UTF-8 YAML: {' '.join(str(error).split())}") from None


class Settings(BaseModel):
    """An immutable record that rejects unknown keys and invalid values by name."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    section: ClassVar[str] = ""  # its name in params.yaml
    auto_keys: ClassVar[tuple[str, ...]] = ()  # keys for which `auto` is equivalent to omitting the key

    @classmethod
    def parse(cls, values: object) -> Self:
        """Return the settings for a mapping of keys to values, or raise an InputError for the first invalid key."""
        if cls.auto_keys and isinstance(values, dict):
            values = {key: value for key, value in values.items() if value != "auto" or key not in cls.auto_keys}
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(cls._format_validation_error(error)) from None

    @classmethod
    def from_params(cls, path: Path = PARAMS_PATH) -> Self:
        """Return this class's section of a params file. A missing section has the default values."""
        params = read_yaml(path)
        with add_error_location(str(path)):
            return cls.parse(params.get(cls.section) or {})

    def copy_with(self, **values: object) -> Self:
        """Return a validated copy in which the keys in `values` are replaced."""
        return self.parse(self.model_dump() | values)

    def get_explicit_values(self) -> dict[str, Any]:
        """Return the keys that are neither omitted nor `auto`, with their values."""
        return self.model_dump(exclude_unset=True)

    @classmethod
    def _format_validation_error(cls, error: ValidationError) -> str:
        first_error = error.errors()[0]
        field = first_error["loc"][:1]
        key_path = field if cls.section else first_error["loc"]
        key = ".".join(str(part) for part in (cls.section, *key_path) if part != "")
        if first_error["type"] == "extra_forbidden":
            hint = f" The keys are {format_choices(cls.model_fields)}." if len(key_path) == 1 else ""
            return f"{key} is not a known key.{hint}"
        # A field with a union type has one error for each member of the union.
        reasons = dict.fromkeys(
            details["msg"].removeprefix("Value error, ") for details in error.errors() if details["loc"][:1] == field
        )
        hint = ", or auto" if set(field).intersection(cls.auto_keys) else ""
        return f"{key or 'the content'} can't be {quote_value(first_error['input'])}. {', or: '.join(reasons)}{hint}."
