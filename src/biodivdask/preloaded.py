"""What local workers are forked from, so that none of them has to load it for itself."""

import gc
from importlib import import_module

# Searching the libraries for garbage takes a fifth of their loading, and copies each fork's pages.
gc.disable()
import_module("biodivdask.pipeline")
import_module("numba.core.registry").cpu_target.target_context.refresh()
gc.freeze()
gc.enable()
