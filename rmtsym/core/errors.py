"""The one exception that rmtsym raises on purpose."""


class RmtsymError(ValueError):
    """A refusal. Its message names the value, the condition that it breaks, and what to try."""
