"""The errors that a user can act on. Each message names the place, the cause and the remedy."""


class GiatiError(Exception):
    """The command line prints these without a traceback."""


class InputError(GiatiError, ValueError):
    """A file, a setting or an argument cannot be used as given."""


class ModelError(GiatiError):
    """A model folder is missing, damaged or too new."""


class SetupError(GiatiError):
    """A library or a program that the job needs is not installed."""
