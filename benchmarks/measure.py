"""Timing a command and watching its memory."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode


class Usage(NamedTuple):
    seconds: float
    driver_gb: float
    all_gb: float


def measure(*arguments):
    """Run Python with these arguments. Memory is peak resident size, sampled every 0.1 s."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    watched = psutil.Process(process.pid)
    driver = everything = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            own = watched.memory_info().rss
            children = sum(child.memory_info().rss for child in watched.children(recursive=True))
            driver, everything = max(driver, own), max(everything, own + children)
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        raise SystemExit(f"{arguments} failed")
    return Usage(time.perf_counter() - start, driver / 1e9, everything / 1e9)


def seconds_inside(imports, statement):
    """The time of one statement in a fresh Python, without its imports."""
    code = (
        f"{imports}\nfrom time import perf_counter as now\nt = now()\n{statement}\nprint(now() - t)"
    )
    return float(subprocess.check_output([sys.executable, "-c", code]).split()[-1])
