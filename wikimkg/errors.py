"""The error that users see."""


class WikimkgError(Exception):
    """A fault that the user can mend. Its message names the cause and what to do, and is shown with no traceback."""
