"""The one validated schema behind Python keywords, TOML files, flags and saved models."""

from typing import Literal

Task = Literal["classify", "tag"]
