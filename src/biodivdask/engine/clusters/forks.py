"""Local workers forked from one process, which does their imports while the driver does its own."""

import multiprocessing
import os
import sys
from multiprocessing import forkserver

# Elsewhere, forking after these imports is impossible or unsafe.
METHOD = "forkserver" if sys.platform == "linux" else "spawn"


def prepare_workers() -> None:
    if METHOD == "forkserver":
        multiprocessing.set_forkserver_preload(["biodivdask.preloaded"])
        # Dask sets these for each worker, but by then BLAS has read them.
        os.environ |= {"MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        forkserver.ensure_running()


def prepare_on_spare_core() -> None:
    """Before it is known whether the work will repay processes."""
    if (os.process_cpu_count() or 1) > 2:
        prepare_workers()
