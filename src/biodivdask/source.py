"""Hashes of our own code, so that nothing computed or compiled by other code is reused."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import grimp

_PACKAGE = Path(__file__).parent


@cache
def code_hash(module: str) -> str:
    """Of one of our modules and all of ours that it imports, however indirectly."""
    modules = {module, *_imports().find_upstream_modules(module)}
    return _hash(map(_file_of, sorted(modules)))


def package_hash() -> str:
    return _hash(sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix))


@cache
def _imports() -> grimp.ImportGraph:
    return grimp.build_graph(_PACKAGE.name, cache_dir=None)


def _file_of(module: str) -> Path:
    path = _PACKAGE.parent.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _hash(files: Iterable[Path]) -> str:
    """As text, so that a checkout's line endings do not matter."""
    return hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()
