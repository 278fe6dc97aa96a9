"""Set up the locked environment and run something in it. uv finds or fetches the right Python.

python bootstrap.py demo        or any other biodivdask command
python bootstrap.py test        the tests; further arguments go to pytest
python bootstrap.py uv ARGS     uv itself
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent
PROGRAMS = PROJECT / ".uv" / ("Scripts" if os.name == "nt" else "bin")
UV = PROGRAMS / ("uv.exe" if os.name == "nt" else "uv")


def main(arguments: list[str]) -> int:
    if not UV.exists():
        print("Installing uv and the locked packages into this folder.", file=sys.stderr)
        venv.create(PROGRAMS.parent, with_pip=True)
        subprocess.run([PROGRAMS / "python", "-m", "pip", "install", "-q", "uv>=0.14"], check=True)
    run = ["run", "--quiet", "--frozen", "--project", str(PROJECT)]
    if arguments[:1] == ["uv"]:
        command = arguments[1:]
    elif arguments[:1] == ["test"]:
        command = [*run, "--directory", str(PROJECT), "pytest", *arguments[1:]]
    else:
        command = [*run, "--no-dev", "biodivdask", *arguments]
    return subprocess.call([UV, *command])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
