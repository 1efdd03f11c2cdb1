"""Which columns say how the rows were sampled, where the user has not said."""

import re

import pandas as pd

from stulong.columns import MOST_CODES, check_table
from stulong.design import Design
from stulong.errors import InputError, check_choice, listed
from stulong.preparing.counted import count_column
from stulong.preparing.identifiers import words
from stulong.preparing.repeats import person_column

__all__ = ["MEANINGS", "count_column", "design_like", "recognise_design"]

MEANINGS = {
    "count": "how many records a row stands for",
    "weight": "a sampling weight",
    "strata": "the sampling stratum",
    "cluster": "rows that are not independent",
    "subpopulation": "the rows to analyse",
    "person": "whose row it is",
}
_WEIGHT = r"(?:weights?|wgt|wght|wt)"
# Names in lower case, without separators. The first of each pair is unmistakable; the second only beside such a one.
_NAMES = {
    "weight": (
        rf"(?:samp|sample|sampling|survey|svy|design|poststrat|rake|raked|hh){_WEIGHT}|[pd]weight|pwgtp?|"
        r"wt(?:int|mec|saf|dr|s[a-z])\w*(?:\dyr|prp)|wtdr(?:d1|2d)|wtfa(?:sa|sc|a|c)?|wtss(?:all|nr|ps|nrps)?|llcpwt|"
        r"perweight|perwt(?:\d\df)?|asecwt|wtfinl|fnlwgt|finalwg?t|pspwght|anweight|wfstuwt|totwgt",
        rf"pw|(?:final|person|base|analysis){_WEIGHT}",
    ),
    "strata": (
        r"sdmvstra|ststr|vestr|varstr|vstrat|pstrat|(?:samp|sample|sampling|survey|design|variance)strat(?:a|um)",
        r"strat(?:a|um)?(?:id)?",
    ),
    "cluster": (
        r"(?:sdmv|var|v|p)?psu(?:id)?|(?:primary)?samplingunit",
        r"cluster(?:id|no|number)?",
    ),
}
_REPLICATE = re.compile(rf"(?:rep(?:licate)?{_WEIGHT}p?|wt[im]?rep|pwgtp|wgtp|brr{_WEIGHT}?|jk{_WEIGHT}|wfsturwt)\d+")


def _squeezed(name: object) -> str:
    return words(name).replace(" ", "")


def _is_scaled_weight(column: pd.Series) -> bool:
    """Whether positive numbers average 1, as rescaled sampling weights do and body weights do not."""
    column = column.astype(float)
    return 0 < column.min() < 1 and column.std() > 0.05 and abs(column.mean() - 1) < 0.005


def _is_no_body_weight(table: pd.DataFrame, name: str, strata: list[str]) -> bool:
    """Whether a survey's column called weight varies more than bodies do, or is fixed within each stratum."""
    column = table[name].astype(float)
    is_fixed = any(column.groupby(table[stratum]).nunique().max() == 1 < column.nunique() for stratum in strata)
    return is_fixed or column.std() > 0.7 * column.mean() > 0


def _survey_columns(table: pd.DataFrame, is_survey: bool = False) -> dict[str, list[str]]:
    """For weight, strata and cluster, the columns that are unmistakably one."""
    names = {name: _squeezed(name) for name in table.columns}
    sure, likely = (
        {role: [name for name in names if re.fullmatch(pair[side], names[name])] for role, pair in _NAMES.items()}
        for side in (0, 1)
    )
    plain = [name for name in names if re.fullmatch(_WEIGHT, names[name]) and table[name].dtype.kind in "iuf"]
    sure["weight"] += [name for name in plain if _is_scaled_weight(table[name])]
    is_survey = is_survey or any(sure.values()) or sum(map(bool, likely.values())) > 1 or "fpc" in names.values()
    found = {role: sure[role] or (likely[role] if is_survey else []) for role in _NAMES}
    found["weight"] = [name for name in found["weight"] if pd.api.types.is_any_real_numeric_dtype(table[name])]
    if is_survey and not found["weight"]:
        found["weight"] = [name for name in plain if _is_no_body_weight(table, name, found["strata"])]
    found["cluster"] = found["cluster"] or [name for name in likely["cluster"] if table[name].nunique() > MOST_CODES]
    return found


def design_like(table: pd.DataFrame) -> dict[str, str]:
    """Every column that unmistakably belongs to a design, whether or not it is used, and what it is."""
    found = {name: MEANINGS[role] for role, names in _survey_columns(table).items() for name in names}
    found |= {name: "a replicate weight" for name in table.columns if _REPLICATE.fullmatch(_squeezed(name))}
    if found:
        found |= {name: "a population size" for name in table.columns if re.fullmatch(r"fpc\d?", _squeezed(name))}
    if (counts := count_column(table)) is not None:
        found[counts] = MEANINGS["count"]
    elif (person := person_column(table)) is not None:
        found.setdefault(person, "an identifier")
    return found


def _without(role: str) -> str:
    return f"go without by {role}='none' (--{role} none)"


def _check_usable(table: pd.DataFrame, role: str, name: str) -> None:
    """Refuse a recognised column that cannot fill its role, and say how to go on."""
    design = Design(**{role: name})
    try:
        design.clusters(table)
    except InputError as error:
        raise InputError(f"{error} Or name another with {role}= (--{role}), or {_without(role)}.") from None


def _recognised(table: pd.DataFrame, said: dict[str, str | None]) -> dict[str, tuple[str, str]]:
    """For each role that the user left open and a column fills, the column and the evidence."""
    if said.get("count") is not None:
        return {}
    found = {}
    is_survey = any(name is not None for name in said.values())
    for role, names in _survey_columns(table, said.get("weight") is not None or said.get("strata") is not None).items():
        names = [name for name in names if role not in said and name not in said.values()]
        if len(names) > 1:
            raise InputError(
                f"Each of {listed(names)} could be the {role}. Name one with {role}= (--{role}), or {_without(role)}."
            )
        if names:
            found[role] = names[0], f"{MEANINGS[role]}, by its name"
    if not found and not is_survey and "count" not in said and (counts := count_column(table)) is not None:
        return {"count": (counts, f"{MEANINGS['count']}, as each row is one cell of a table")}
    if "cluster" not in said.keys() | found and (person := person_column(table)) not in {None, *said.values()}:
        people = table[person].nunique()
        found["cluster"] = str(person), f"the {len(table):,} rows belong to {people:,} people or units"
    return found


def recognise_design(
    table: pd.DataFrame,
    count: str | None = None,
    weight: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
) -> tuple[Design, pd.DataFrame]:
    """The design, and a decision for each of its columns.

    Each argument is a column's name, "none" to go without, or None to use a column that unmistakably has that role.

    >>> cells = pd.DataFrame({"sex": [*"ffmm"], "admitted": [*"ynyn"], "Freq": [557, 1278, 1198, 1493]})
    >>> recognise_design(cells)[0].roles, recognise_design(cells, count="none")[0].roles
    ({'count': 'Freq'}, {})
    """
    check_table(table)
    table = table.rename(columns=str)
    said: dict[str, str | None] = {}
    for role, name in {"count": count, "weight": weight, "strata": strata, "cluster": cluster}.items():
        if name is not None and str(name).lower() == "none":
            said[role] = None
        elif name is not None:
            check_choice(f"{role} column", str(name), table.columns)
            said[role] = str(name)
    roles = {role: (name, f"{MEANINGS[role]}, as asked") for role, name in said.items() if name is not None}
    for role, (name, evidence) in _recognised(table, said).items():
        _check_usable(table, role, name)
        roles[role] = name, f"{evidence}; {_without(role)}"
    design = Design(**{role: name for role, (name, _) in roles.items()})
    rows = [(name, role, detail) for role, (name, detail) in roles.items()]
    if any(_survey_columns(table).values()) and design.weight is None and "weight" not in said:
        hint = "if it is a sampling weight, name it with weight= (--weight)"
        rows += [(name, "not used as a weight", hint) for name in table if re.fullmatch(_WEIGHT, _squeezed(name))]
    return design, pd.DataFrame(rows, columns=["column", "decision", "detail"])
