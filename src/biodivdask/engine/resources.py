"""Where to compute. No result depends on it."""

import math
import os
import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ..settings import Settings


class Workers(Settings):
    """Where to compute"""

    workers: int | None = Field(
        default=None, ge=1, le=1024, description="cores to use here (default: all)"
    )
    scheduler: str | None = Field(default=None, description="address of a running Dask scheduler")

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("give workers or scheduler, not both")
        return self


class Resources(Workers):
    """Where to compute"""

    split: Literal["auto", "always", "never"] = Field(
        default="auto",
        description="auto, always or never: share the candidates of one step among the workers",
    )


class Cluster(Settings):
    """The cluster of a study"""

    kind: Literal["local", "scheduler", "slurm", "kubernetes"] = "local"
    workers: int | None = Field(default=None, ge=1, le=100_000, description="most cores to use")
    min_workers: int = Field(default=1, ge=1, description="cores that are kept while idle")
    scheduler: str | None = Field(default=None, description="address of a running scheduler")
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    cores: int = Field(default=1, ge=1, le=1024, description="of each job or pod")
    memory: str = Field(default="4GB", description="of each job or pod")
    queue: str | None = None
    account: str | None = None
    walltime: str = "04:00:00"
    interface: str | None = Field(default=None, description="network that the nodes share")
    folder: Path | None = Field(default=None, description="that the nodes share, for their logs")
    image: str | None = None
    namespace: str | None = None
    options: dict[str, Any] = Field(default={}, description="for SLURMCluster, or each pod's spec")

    @property
    def jobs(self) -> tuple[int, int]:
        """The fewest and the most jobs or pods."""
        most = (self.workers or self.cores) // self.cores
        return min(most, math.ceil(self.min_workers / self.cores)), most

    def replaced_by(self, flags: Workers) -> Cluster:
        if flags.scheduler:
            keys = self.model_dump(include=_TLS) if flags.scheduler.startswith("tls://") else {}
            return Cluster(scheduler=flags.scheduler, **keys)
        if flags.workers:
            return Cluster(workers=flags.workers)
        if self.kind == "local" and self.workers:  # a file outlives a machine
            return Cluster(workers=min(self.workers, os.cpu_count() or 1))
        return self

    @model_validator(mode="before")
    @classmethod
    def _kind_of_an_address(cls, values: Any) -> Any:
        has_address = isinstance(values, dict) and values.get("scheduler")
        return {"kind": "scheduler"} | values if has_address else values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        required, optional = _CLUSTER_KEYS[self.kind]
        given = set(self.model_dump(exclude_defaults=True)) - {"kind"}
        if stray := given - required - optional:
            raise ValueError(f"{min(stray)} does not apply to a cluster of the kind {self.kind!r}")
        if missing := required - given:
            raise ValueError(f"a cluster of the kind {self.kind!r} needs {min(missing)}")
        if given & _TLS and not (self.tls_ca and self.tls_cert and "tls://" in str(self.scheduler)):
            raise ValueError("TLS needs tls_ca, tls_cert and a scheduler that starts with tls://")
        if not re.fullmatch(r"\d+(\.\d+)? ?[MGT](i?B)?", self.memory):
            raise ValueError('give cluster.memory with its unit, such as "4GB"')
        if self.workers and self.workers < max(self.cores, self.min_workers):
            raise ValueError("workers is the most cores in all: at least cores and min_workers")
        return self


_TLS = {"tls_ca", "tls_cert", "tls_key"}
_ADAPTIVE = {"min_workers", "cores", "memory", "options"}
_CLUSTER_KEYS = {  # required, and optional
    "local": (set[str](), {"workers"}),
    "scheduler": ({"scheduler"}, _TLS),
    "slurm": ({"workers"}, _ADAPTIVE | {"queue", "account", "walltime", "interface", "folder"}),
    "kubernetes": ({"workers", "image"}, _ADAPTIVE | {"namespace"}),
}
