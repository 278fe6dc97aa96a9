"""What a run stores of its differences from the one before."""

from ...store.schema import Declared, Part

REVISION = Part(
    "revision",
    {
        "name": Declared(("community",), "kept by a community over the runs of a study"),
        "share": Declared(("community",), "share of all that was seen, at the selected K"),
        "drift": Declared(("community",), "Bray-Curtis distance from its last composition"),
        "previous_community": Declared(
            ("community",), "number in the previous run; 0 if it had none"
        ),
        "previous_share": Declared(("community",), "share in the previous run"),
        "previous_K": Declared((), "selected K of the previous run"),
        "known_phi": Declared(("known_name", "known_species"), "last composition under each name"),
        "revised_plots": Declared(("measure",), "plots of both runs whose value differs"),
        "mean": Declared(("measure",), "over this run's plots"),
        "previous_mean": Declared(("measure",), "over the previous run's plots"),
        "group": Declared(("species",), "functional group at the selected sigma"),
        "previous_group": Declared(("species",), "the same in the previous run; 0 if it had none"),
        "moved": Declared(
            ("species",), "whether it is outside the successor of its previous group"
        ),
        "previous_sigma": Declared((), "selected sigma of the previous run"),
        "group_agreement": Declared((), "adjusted Rand index of the two partitions"),
    },
)
