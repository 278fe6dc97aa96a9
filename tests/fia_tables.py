"""A few invented plot visits, as FIA's tables."""

import pandas as pd

WINDOW = (2008, 2012)


def inventory(*visits, state=44):
    """Tables for visits given as changes to a plain one: ten red maples on a forest plot."""
    tables = {"PLOT": [], "COND": [], "TREE": []}
    for number, changes in enumerate(visits, 1):
        changes, key = dict(changes), f"{state}00000000000000{number:02}"
        for condition in changes.pop("conditions", [{}]):
            plain = {"PLT_CN": key, "COND_STATUS_CD": 1, "CONDPROP_UNADJ": 1, "FORTYPCD": 505}
            tables["COND"].append(plain | condition)
        for tree in changes.pop("trees", [{}] * 10):
            plain = {"CN": f"{state}{len(tables['TREE'])}", "PLT_CN": key, "STATUSCD": 1}
            plain |= {"SPCD": 316, "DIA": 10.0, "TPA_UNADJ": 6.018046, "DRYBIO_AG": 500.0}
            tables["TREE"].append(plain | tree)
        plain = {"CN": key, "STATECD": state, "UNITCD": 1, "COUNTYCD": 3, "PLOT": number}
        plain |= {"INVYR": 2010, "PLOT_STATUS_CD": 1, "DESIGNCD": 1, "LAT": 41.5, "LON": -71.5}
        tables["PLOT"].append(plain | changes)
    return {name: pd.DataFrame(rows) for name, rows in tables.items()}


def write(folder, tables, prefix="RI", **options):
    for name, table in tables.items():
        table.to_csv(folder / f"{prefix}_{name}.csv", index=False, **options)
    return folder


def dropped(data):
    return {rule: n for rule, n in data.dropped.to_series().items() if n}
