from . import decomposable as decomposable

__version__: str
