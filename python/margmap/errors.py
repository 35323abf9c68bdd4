"""The exceptions that bad input raises. Running out of time or memory is a status instead."""


class MargmapError(Exception):
    """The base of every error that margmap raises for bad input."""


class FileError(MargmapError):
    """A file is missing, malformed or cannot be written. The message names it and the place."""


class InvalidInput(MargmapError, ValueError):
    """A model, table, query or option is not valid."""


class ImpossibleEvidence(MargmapError):
    """The evidence has probability zero."""


class LimitReached(MargmapError):
    """An exact number was out of reach within the limits, and has no status to say so with."""


class ClusterError(MargmapError):
    """A Dask cluster cannot be reached, or has failed."""


class NamesLost(UserWarning):
    """A model was written in a format that keeps no names."""


class DoubtfulValues(UserWarning):
    """A table has values that were taken as written but may be slips, such as `low` and `Low`."""
