"""Explicit column roles for a table, set by the user or stored in a model bundle."""

from typing import Annotated

from pydantic import BeforeValidator

from e2e_core.settings import Settings

AUTO = "auto"


def _convert_to_name_list(value: object) -> object:
    """Wrap a single column name in a list. None, "" and `auto` become an empty list."""
    if isinstance(value, str):
        return [] if value in ("", AUTO) else [value]
    return value or []


# Accepts one column name or a list of column names.
ColumnNames = Annotated[list[str], BeforeValidator(_convert_to_name_list)]


class ColumnSettings(Settings):
    """Column names by role. `data.tables.column_roles` infers the role of each column that is not listed."""

    mr_column: str = AUTO
    text_column: ColumnNames = []
    ignore_columns: ColumnNames = []
    slot_columns: ColumnNames = []

    @property
    def names(self) -> list[str]:
        """The names of all columns that have an explicit role."""
        return [name for names in self.names_by_key.values() for name in names]

    @property
    def names_by_key(self) -> dict[str, list[str]]:
        """The column names that each key of these settings lists."""
        mr_columns = [] if self.mr_column == AUTO else [self.mr_column]
        return {key: getattr(self, key) for key in ColumnSettings.model_fields} | {"mr_column": mr_columns}

    def merge_overrides(self, overrides: "ColumnSettings") -> "ColumnSettings":
        """Return the union of both settings. For a column that is listed in both, `overrides` takes precedence."""
        overridden_names = overrides.names
        names_by_role = {}
        for role in ("text_column", "ignore_columns", "slot_columns"):
            inherited_names = [name for name in getattr(self, role) if name not in overridden_names]
            names_by_role[role] = [*getattr(overrides, role), *inherited_names]
        mr_column = self.mr_column if overrides.mr_column == AUTO else overrides.mr_column
        return ColumnSettings(mr_column=mr_column, **names_by_role)
