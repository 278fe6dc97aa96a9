"""Run every benchmark, or those named: python -m benchmarks [NAME...]"""

import subprocess
import sys

BENCHMARKS = [
    "speed",
    "features",
    "projection",
    "peers",
    "forests",
    "surveys",
    "continent",
    "recovery",
    "posterior",
    "drivers",
    "groups",
    "tree",
    "simulations",
    "reading",
    "tables",
    "vectors",
]

for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
