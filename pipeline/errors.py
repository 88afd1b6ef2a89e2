"""Errors whose message is one line, fit to show to a user."""


class InputError(ValueError):
    """A file that cannot be read at all."""


class BadRecord(ValueError):
    """One record that cannot be used. It is set aside with this message, and the rest goes on."""


class StateError(RuntimeError):
    """A state folder that is in use, damaged, or written by a newer version."""


class DetectorFailure(RuntimeError):
    """The model fails whatever it is given, so no post is to blame."""


class ServiceError(RuntimeError):
    """Kafka, Redis, S3 or a live source refuses in a way that trying again will not mend."""


class Unavailable(ServiceError):
    """Kafka, Redis or S3 cannot be used now. A worker that has started waits, and tries again."""


class Overtaken(RuntimeError):
    """The stored progress is not what this worker last saw, so it must read that again."""
