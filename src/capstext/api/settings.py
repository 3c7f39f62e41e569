"""The settings that a call was given."""

from collections.abc import Mapping

from capstext.data.user_types import FilePath
from capstext.errors import CapstextError
from capstext.paths import as_path


def given_settings(
    settings: Mapping[str, object] | None, file: FilePath | None = None, **keywords: object
) -> dict[str, object]:
    """Lay the dictionary `set` over a TOML file's settings, and a call's keywords over both."""
    from capstext.families.settings import gather_settings

    if not isinstance(settings, Mapping | None):
        raise CapstextError(f'set takes a dictionary, such as {{"epochs": 10}}, not {settings!r}.')
    return gather_settings(None if file is None else as_path(file), settings, **keywords)
