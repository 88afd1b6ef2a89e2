"""Errors whose message is one line, fit to show to a user."""


class InputError(ValueError):
    """A file that cannot be read at all."""


class BadRecord(ValueError):
    """One record that cannot be used. It is set aside with this message, and the rest goes on."""


class StateError(RuntimeError):
    """A state folder that is in use, damaged, or written by a newer version."""


class DetectorFailure(RuntimeError):
    """The model fails whatever it is given, so no post is to blame."""
