"""A simulation study, from its settings to a published cube."""

import json
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import xarray as xr

from .errors import InputError
from .execution.shards import Runner
from .inputs.dataset import sparse_counts, without_nan
from .pipeline import store_of, working_in
from .progress import Progress
from .queries.communities import best_fit
from .queries.groups import fitted_model
from .resources import TreeResources
from .simulation import mixtures, trees
from .simulation_study import Simulation
from .stages.trials import MixtureTrials, TreeTrials
from .store.runs import open_run, parts_of, publish

Plan = dict[str, Callable[[Runner], xr.Dataset]]
EFFORTS = (1 / 4, 1 / 2, 1, 2, 4)  # times the run's own plots


def run_simulation(
    study: Simulation, resources: TreeResources, progress: Progress, processes: bool
) -> Path:
    store, name = store_of(study), study.name or study.design
    with working_in(store, resources, progress, processes, None, study.cluster) as runner:
        if study.design == "power":
            run = open_run(store.root, study.run)
            study, plan = study.model_copy(update={"run": run.attrs["id"]}), _power(study, run)
        else:
            plan = _gradient(study) if study.design == "gradient" else _virtual(study)
        cubes = progress.stage("fit", lambda: {part: work(runner) for part, work in plan.items()})
        settings = study.model_dump(exclude={"store", "cluster"})
        record = {"name": name, "simulation": json.dumps(settings)}
        return progress.stage("publish", partial(publish, store, store.simulations, cubes, record))


def _gradient(study: Simulation) -> Plan:
    varied = {"plots": study.plots or (1000,), "missing": study.missing or (0.0, 0.5)}
    if study.clustering and not (find_spec("sklearn") and find_spec("skbio")):
        raise InputError(
            'Clustering needs an extra. In the checkout, run: pip install ".[clustering]"'
        )
    if study.clustering and (len(varied["plots"]) > 1 or min(varied["missing"]) > 0):
        raise InputError("Clustering needs one number of plots, and a `missing` of 0 among others.")
    if study.clustering and not 20 <= varied["plots"][0] <= 10_000:
        raise InputError("Clustering takes 20 to 10,000 plots.")
    trials = MixtureTrials(mixtures.Gradient(), varied, study.replicates or 10, study.seed)
    trials.check(ks := study.k or range(2, 11))
    return {"communities": partial(trials.run, ks=ks, compare=study.clustering)}


def _virtual(study: Simulation) -> Plan:
    experiment = trees.EXPERIMENTS[study.design]
    truth = trees.Virtual(experiment)
    varied = {
        n: getattr(study, n) or [getattr(experiment, n)] for n in ("true_sigma", "error", "plots")
    }
    if not 2 <= varied["true_sigma"][0] <= varied["true_sigma"][-1] < experiment.species:
        raise InputError(f"The {study.design} design has 2 to {experiment.species - 1} groups.")
    if varied["plots"][-1] > len(truth.mixtures):
        raise InputError(f"The {study.design} design has only {len(truth.mixtures):,} mixtures.")
    trials = TreeTrials(truth, varied, study.replicates or 100, study.seed)
    return {"groups": partial(trials.run, depth=experiment.species)}


def _power(study: Simulation, run: xr.DataTree) -> Plan:
    parts, plan = parts_of(run), Plan()

    def efforts(plots: int, fewest: int) -> dict[str, list[int]]:
        return {"plots": list(study.plots or [max(fewest, round(plots * e)) for e in EFFORTS])}

    if "communities" in parts and (best := best_fit(parts["communities"])).sizes["community"] > 1:
        theta, phi = (best[name].values.astype(float) for name in ("theta", "phi"))
        totals = without_nan(sparse_counts(parts["data"])).sum(axis=1).astype(np.int64)
        truth, k = mixtures.Fitted(theta, phi, totals), len(phi)
        ks = study.k or range(k - 1, min(k + 1, phi.shape[1]) + 1)
        fits = MixtureTrials(truth, efforts(len(theta), ks[-1]), study.replicates or 10, study.seed)
        fits.check(ks)
        plan["communities"] = partial(fits.run, ks=ks)
    if "groups" in parts and (sigma := int(parts["groups"]["selected_sigma"])) > 1:
        model = fitted_model(parts["groups"])
        group = parts["groups"]["group"].sel(replicate=0, sigma=sigma).values.astype(int) - 1
        varied = efforts(model.assemblages.plots, 5)
        trials = TreeTrials(trees.Fitted(model, group), varied, study.replicates or 100, study.seed)
        plan["groups"] = lambda runner: trials.run(
            runner, min(2 * sigma + 2, len(group))
        ).assign_coords(true_sigma=sigma)
    if not plan:
        raise InputError(
            "This run selected one community or one group: there is nothing to recover."
        )
    return plan
