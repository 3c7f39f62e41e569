"""The base of the data that is saved with a model."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Data that is saved with a model."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Give a pickle from an earlier release the fields that were added since."""
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        values = defaults | state["__dict__"]
        super().__setstate__(state | {"__dict__": values})
