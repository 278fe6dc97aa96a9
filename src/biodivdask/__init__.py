"""Component communities and functional groups of species, at the scale of a continent."""

import lazy_loader

# The names of __init__.pyi load on first use, so that `--help` need not wait for numba and Dask.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
