"""Trees as tables of plots by species."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import counts_variable, from_matrix, text
from ...data.provenance import with_provenance
from ...errors import InputError
from .inventory import Inventory
from .tables import reference

UNITS = {"basal_area": "m2 ha-1", "biomass": "Mg ha-1"}


class BySpecies:
    """Adds up a value of each tree. `rows` has each tree's place among the `labels`."""

    def __init__(
        self,
        trees: pd.DataFrame,
        rows: np.ndarray,
        labels: Iterable[str],
        accepted: Mapping[str, str],
    ) -> None:
        species, codes = pd.factorize(trees["SPCD"].astype(int))
        names = pd.Series(codes).astype(str).replace(dict(accepted))
        if not names.str.isdecimal().all():
            raise InputError("Synonyms of FIA's species must be codes (SPCD), on both sides.")
        places, self.codes = pd.factorize(names.astype(int), sort=True)
        self.labels, self._cells = text(labels), (rows, places[species])

    def matrix(self, values: pd.Series) -> sparse.csr_array:
        shape = len(self.labels), len(self.codes)
        matrix = sparse.csr_array((values.to_numpy(float), self._cells), shape)
        matrix.eliminate_zeros()
        return matrix

    def variable(self, values: pd.Series) -> xr.Variable:
        return counts_variable(self.matrix(values))

    def dataset(self, counts: sparse.csr_array, inventory: Inventory, abundance: str) -> xr.Dataset:
        data = from_matrix(counts, self.labels, self.codes)
        if units := UNITS.get(abundance):
            measure = abundance.replace("_", " ")
            data["counts"].attrs = {"long_name": f"{measure} of the counted trees", "units": units}
            data = with_provenance(data, not_counts=f"the abundance is {measure}, in {units}")
        if (names := reference(inventory.tables["REF_SPECIES"])) is None:
            return data
        names = names.reindex(self.codes).fillna("")
        described = {
            "common_name": names["COMMON_NAME"],
            "scientific_name": (names["GENUS"] + " " + names["SPECIES"]).str.strip(),
        }
        if (names["WOODLAND"] != "").any():
            described["woodland"] = (
                names["WOODLAND"].isin(["Y", "X"]).map({True: "yes", False: "no"})
            )
        return data.assign_coords({name: ("species", text(v)) for name, v in described.items()})
