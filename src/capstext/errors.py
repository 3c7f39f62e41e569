"""The one exception type that a user's mistake raises."""


class CapstextError(Exception):
    """A problem the user can fix. The message names the cause and the remedy."""
