"""The stages of a study: read, plan, fit, assemble and publish."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import xarray as xr
from scipy import sparse

from . import __version__
from .assemble import assemble_communities
from .communities.fit import fit
from .communities.kernels import source_hash
from .errors import InputError
from .execution.cluster import connect
from .execution.shards import Shard, run_shards
from .inputs.dataset import block_rows
from .inputs.prepare import prepare_counts
from .inputs.read import read_inputs
from .inputs.table import read_table
from .store.folder import Location, Store
from .store.runs import latest_attrs, open_run, publish, require_storable
from .store.shards import ResultFiles, Results, ResultsInMemory
from .study import Resources, Study, Sweep

_DEFAULT = Sweep()


def fit_communities(
    data: xr.Dataset | xr.DataArray | xr.DataTree | pd.DataFrame | Location,
    k: int | Iterable[int] | str | None = _DEFAULT.k,
    replicates: int = _DEFAULT.replicates,
    *,
    seed: int = _DEFAULT.seed,
    store: Location | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Fit component communities for each K and replicate, and give the `communities` group.

    `data` is a Dataset with `counts(plot, species)`, or a DataFrame or path that needs no
    reading options. `k` defaults to 3 to 26, as far as the data can bear. With a `store`,
    finished fits are kept and reused, a run is published, and the result is read lazily;
    without one, it is held in memory. The work goes to `scheduler`, or to `workers` cores here,
    or else to the current Dask client, or else to every core here.
    """
    sweep = Sweep.checked(k=k, replicates=replicates, seed=seed)
    resources = Resources.checked(workers=workers, scheduler=scheduler)
    folder = None if store is None else Store(store)
    if folder:
        folder.require_writable()
    job = Job(_dataset(data), sweep)
    if folder:
        return job.run(folder, resources, progress, processes=False)["communities"].to_dataset()
    results = ResultsInMemory()
    job.compute(results, resources, progress, processes=False)
    return job.assemble(results).load(scheduler="synchronous")


def run_study(study: Study, store: Store, resources: Resources) -> xr.DataTree:
    store.require_writable()
    job = Job(read_inputs(study), study.communities)
    return job.run(store, resources, progress=True, processes=True)


def _dataset(data: object) -> xr.Dataset:
    match data:
        case xr.Dataset():
            return data
        case xr.DataTree():
            return data.to_dataset()
        case xr.DataArray():
            return data.to_dataset(name="counts")
        case pd.DataFrame():
            return read_table(data)
        case str() | os.PathLike():
            return read_inputs(Study(inputs=(Path(data).expanduser(),)))
    raise InputError(f"Give a Dataset, a DataFrame or one path, not a {type(data).__name__}.")


class Job:
    """Checked data, and the shards that a sweep over it needs."""

    def __init__(self, data: xr.Dataset, sweep: Sweep) -> None:
        self.data, self.counts = prepare_counts(data)
        self.sweep = sweep.fitted_to(*self.counts.shape)
        self._basis = _digest(source_hash(), sweep.seed, _counts_hash(self.counts))
        self.shards = {
            (replicate, k): Shard(
                name=f"K{k}-r{replicate}-{self._basis}",
                labels={"k": k, "replicate": replicate, "seed": sweep.seed},
                cost=k + 20,  # a rough guide: much of a fit's time does not grow with K
            )
            for k in self.sweep.k or ()
            for replicate in range(sweep.replicates)
        }

    def run(
        self, store: Store, resources: Resources, progress: bool, processes: bool
    ) -> xr.DataTree:
        require_storable(self.data.drop_vars("counts"))
        self.compute(ResultFiles(store), resources, progress, processes)
        return self.publish(store)

    def compute(
        self, results: Results, resources: Resources, progress: bool, processes: bool
    ) -> None:
        """Compute the missing shards, and save each as it ends."""
        missing = [shard for shard in self.shards.values() if not results.has(shard.name)]
        if progress:
            done = len(self.shards) - len(missing)
            print(f"{len(missing):,} fits to compute, {done:,} already done.", file=sys.stderr)
        if missing:
            with connect(resources, len(missing), processes) as client:
                for shard, result in run_shards(client, fit, self.counts, missing, progress):
                    results.save(shard.name, result._asdict())

    def assemble(self, results: Results) -> xr.Dataset:
        names = {labels: shard.name for labels, shard in self.shards.items()}
        return assemble_communities(self.data, names, results)

    def publish(self, store: Store) -> xr.DataTree:
        """Publish a run, unless the latest run is this very one, and open it."""
        data = self.data.copy()
        hashes = data.attrs.pop("input_hashes", "{}")
        study = {
            "inputs": list(json.loads(hashes)),
            **json.loads(data.attrs.pop("read_with", "{}")),
            "communities": self.sweep.model_dump(),
        }
        described = data.drop_vars("counts").to_dict()
        fingerprint = _digest(__version__, self._basis, study, hashes, described)
        latest = latest_attrs(store)
        if latest.get("fingerprint") == fingerprint:
            return open_run(store.root, latest["id"])
        data["counts"] = data["counts"].variable.chunk({"plot": block_rows(data)})
        groups = {"data": data, "communities": self.assemble(ResultFiles(store))}
        attrs = {"study": json.dumps(study), "input_hashes": hashes, "fingerprint": fingerprint}
        return open_run(store.root, publish(store, groups, attrs))


def _counts_hash(counts: sparse.csr_array) -> str:
    digest = hashlib.sha256()
    for part in counts.indptr, counts.indices, counts.data:
        digest.update(part.astype("<i8"))
    return digest.hexdigest()


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:24]
