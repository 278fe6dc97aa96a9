"""A simulation, from its settings to a published cube."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import xarray as xr

from ...data.dataset import sparse_counts, without_nan
from ...engine.publishing import working_in, writable_store
from ...engine.resources import Resources
from ...engine.runner import Runner
from ...errors import InputError
from ...methods.mixture.clumps.model import Parameters
from ...methods.simulation.clumps import FittedClumps
from ...methods.simulation.mixtures import FittedMixture, Gradient
from ...methods.simulation.trees import EXPERIMENTS, FittedTree, Virtual
from ...progress import Progress
from ...store.runs import open_stored, publish
from ...store.schema import DATA
from ..communities.folding import draws_at
from ..communities.queries import best_fit, has_intervals, model_of
from ..communities.settings import PAPER
from ..communities.variables import COMMUNITIES, POSTERIOR
from ..groups.queries import adjusted_rows, fitted_model
from ..groups.stored import groups_of
from ..groups.variables import GROUPS
from .settings import Simulation
from .trials import MixtureTrials, TreeTrials
from .variables import MIXTURE_TRIALS, SETTINGS_ATTRIBUTE, SIMULATIONS, TREE_TRIALS

Work = dict[str, Callable[[Runner], xr.Dataset]]
EFFORTS = (1 / 4, 1 / 2, 1, 2, 4)  # times the run's own plots


def run_simulation(
    settings: Simulation, resources: Resources, progress: Progress, processes: bool
) -> Path:
    store, name = writable_store(settings.store), settings.name or settings.design
    with working_in(store, resources, progress, processes, None, settings.cluster) as runner:
        if settings.design == "power":
            run = open_stored(store.root, settings.run)
            settings = settings.model_copy(update={"run": run.attrs["id"]})
            work = _power(settings, run)
        elif settings.design == "gradient":
            work = _gradient(settings)
        else:
            work = _virtual(settings)
        parts = progress.phase("fit", lambda: {part: do(runner) for part, do in work.items()})
        recorded = settings.model_dump(exclude={"store", "cluster"})
        record = {"name": name, SETTINGS_ATTRIBUTE: json.dumps(recorded)}
        folder = store.root / SIMULATIONS
        return progress.phase("publish", partial(publish, store, folder, parts, record))


def _gradient(settings: Simulation) -> Work:
    varied = {"plots": settings.plots or (1000,), "missing": settings.missing or (0.0, 0.5)}
    if settings.clustering and not (find_spec("sklearn") and find_spec("skbio")):
        raise InputError(
            'Clustering needs an extra. In the checkout, run: pip install ".[clustering]"'
        )
    if settings.clustering and (len(varied["plots"]) > 1 or min(varied["missing"]) > 0):
        raise InputError("Clustering needs one number of plots, and a `missing` of 0 among others.")
    if settings.clustering and not 20 <= varied["plots"][0] <= 10_000:
        raise InputError("Clustering takes 20 to 10,000 plots.")
    trials = MixtureTrials(Gradient(), varied, settings.replicates or 10, settings.seed)
    ks = settings.k or range(2, 11)
    trials.check(ks)
    return {MIXTURE_TRIALS.name: partial(trials.run, ks=ks, compare=settings.clustering)}


def _virtual(settings: Simulation) -> Work:
    experiment = EXPERIMENTS[settings.design]
    truth = Virtual(experiment)
    varied = {
        n: getattr(settings, n) or [getattr(experiment, n)]
        for n in ("true_sigma", "error", "plots")
    }
    if not 2 <= varied["true_sigma"][0] <= varied["true_sigma"][-1] < experiment.species:
        raise InputError(f"The {settings.design} design has 2 to {experiment.species - 1} groups.")
    if varied["plots"][-1] > len(truth.mixtures):
        raise InputError(f"The {settings.design} design has only {len(truth.mixtures):,} mixtures.")
    trials = TreeTrials(truth, varied, settings.replicates or 100, settings.seed)
    return {TREE_TRIALS.name: partial(trials.run, depth=experiment.species)}


def _power(settings: Simulation, run: xr.DataTree) -> Work:
    work = _power_of_communities(settings, run) | _power_of_groups(settings, run)
    if not work:
        raise InputError(
            "This run selected one community or one group: there is nothing to recover."
        )
    return work


def _power_of_communities(settings: Simulation, run: xr.DataTree) -> Work:
    fits = COMMUNITIES.find(run)
    if fits is None or fits["selected_K"] == 1:
        return {}
    best, truth = best_fit(run), _fitted_truth(run)
    ks = settings.k or range(truth.k - 1, min(truth.k + 1, best.sizes["species"]) + 1)
    varied = _efforts(settings, best.sizes["plot"], fewest=ks[-1])
    trials = MixtureTrials(truth, varied, settings.replicates or 10, settings.seed)
    trials.check(ks)
    return {MIXTURE_TRIALS.name: partial(trials.run, ks=ks)}


def _fitted_truth(run: xr.DataTree) -> FittedMixture | FittedClumps:
    best = best_fit(run)
    if (model := model_of(best)) == PAPER:
        theta, phi = (best[name].values.astype(float) for name in ("theta", "phi"))
        totals = without_nan(sparse_counts(DATA.of(run))).sum(axis=1).astype(np.int64)
        return FittedMixture(theta, phi, totals)
    if not has_intervals(best):
        raise InputError(
            "This run has no intervals at its selected K to simulate from. Run its command again "
            "with --intervals selected; its finished fits are reused."
        )
    draws = draws_at(POSTERIOR.of(run), best.sizes["community"])
    return FittedClumps(Parameters.from_arrays(draws).mean(), model)


def _power_of_groups(settings: Simulation, run: xr.DataTree) -> Work:
    tree = GROUPS.find(run)
    if tree is None or tree["selected_sigma"] == 1:
        return {}
    tree = groups_of(tree)
    sigma, group = int(tree["selected_sigma"]), tree["selected_group"].values.astype(int) - 1
    model = fitted_model(tree).of_species(group >= 0)
    if not model.averaging.geometric:  # under which an adjusted value may not be positive
        model = replace(model, observed=adjusted_rows(tree))
    truth = FittedTree(model, group[group >= 0])
    varied = _efforts(settings, model.assemblages.plots, fewest=5)
    trials = TreeTrials(truth, varied, settings.replicates or 100, settings.seed)
    depth = min(2 * sigma + 2, model.assemblages.species)

    def run_trials(runner: Runner) -> xr.Dataset:
        return trials.run(runner, depth).assign_coords(true_sigma=sigma)

    return {TREE_TRIALS.name: run_trials}


def _efforts(settings: Simulation, plots: int, fewest: int) -> dict[str, Sequence[int]]:
    return {"plots": settings.plots or [max(fewest, round(plots * effort)) for effort in EFFORTS]}
