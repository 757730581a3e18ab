"""Errors that a user can act on. Each message is one line: the cause, then the remedy."""

_MOST_QUOTED_CHARACTERS = 200


class Fs6dError(Exception):
    """Base of every error that the command line prints without a traceback."""


class InputError(Fs6dError, ValueError):
    """A mesh, image, calibration, dataset or option cannot be used."""


class BundleError(Fs6dError):
    """A bundle is missing, damaged or too new."""


class BackendError(Fs6dError):
    """A backend, precision or engine cannot be had on this machine."""


class TrainingError(Fs6dError):
    """Training or export gave a result that must not be used."""


def brief(error: BaseException) -> str:
    """A library's exception as part of a one-line message."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    one_line = " ".join(text.split())
    return one_line[:_MOST_QUOTED_CHARACTERS] or type(error).__name__
