"""Whether the hot loops are vector code, here and on Arm, at every width."""

import re

import llvmlite.binding as llvm
import numpy as np

from biodivdask.methods.compiled import kernels as compiling
from biodivdask.methods.compiled.lanes import DOUBLES
from biodivdask.methods.mixture.maximum.fit import fit
from biodivdask.methods.mixture.model import Mixture
from biodivdask.methods.mixture.observing.independent import Independent
from biodivdask.methods.mixture.posterior.sampler import PRIORS, run_chains
from biodivdask.methods.mixture.tally import Tally
from biodivdask.methods.simulation.data import simulate_forest
from biodivdask.methods.simulation.trees import EXPERIMENTS, Virtual, tree_trial

ARITHMETIC = {
    llvm.get_process_triple(): r"\bv?(?:fn?m(?:add|sub)\d*|mul|add|div)(?:(p)|s)[sd]\b",
    "aarch64-unknown-linux-gnu": r"\bf(?:mla|madd|mul|add|div)\s+(?:(v)|[sd])\d",
}


def compiled_afresh():
    """A kernel from the cache has no code to inspect."""
    kernels, njit = [], compiling._njit

    def recording(function, **options):
        kernels.append(njit(function, **options | {"cache": False}))
        return kernels[-1]

    compiling._njit, rng = recording, np.random.default_rng(0)
    tally = Tally.of(simulate_forest(100, 60, 3).counts)
    for k in 3, 11, 20, 26, 40:  # a fit's width goes by K alone: replicates are shards of their own
        best = fit(Independent(tally), k, 0, 0)
    run_chains(tally, Mixture(best.theta, best.phi.T), PRIORS["learned"], 128, rng)
    tree_trial(Virtual(EXPERIMENTS["microbial"]), 6, rng, true_sigma=3, error=0.1, plots=63)
    return [(kernel, signature) for kernel in kernels for signature in kernel.signatures]


def main():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for kernel, signature in compiled_afresh():
        code = kernel.inspect_llvm(signature)
        if not re.search(r"<\d+ x (float|double)>", code):
            continue
        # Counting references has been lowered for this machine by now; it is no part of the loops.
        code, counts = code.replace("@llvm.x86.atomic.", "@atomic."), []
        code = re.sub(r"(@atomic\..*) immarg", r"\1", code)
        for triple, pattern in ARITHMETIC.items():
            module = llvm.parse_assembly(code)
            module.triple = triple
            machine = llvm.Target.from_triple(triple).create_target_machine()
            module.data_layout = str(machine.target_data)
            own = triple == llvm.get_process_triple()
            found = re.findall(
                pattern, kernel.inspect_asm(signature) if own else machine.emit_assembly(module)
            )
            counts.append(f"{triple.split('-')[0]} {sum(map(bool, found))} of {len(found)}")
        [width, *_] = re.findall(r"float32, \((\d+),\)", str(signature)) or [DOUBLES]
        print(f"{kernel.__name__:22}{width:>3} lanes; vector arithmetic: {', '.join(counts)}")


if __name__ == "__main__":
    main()
