"""A whole table made ready to mine, by a plan that can be read, changed and used again."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stulong.core.items import check_table, label
from stulong.core.thresholds import check_number
from stulong.design import Design, Sample
from stulong.errors import InputError, check_choice, listed, not_found
from stulong.options import Names, as_list
from stulong.preparing import restating
from stulong.preparing.baskets import refuse_baskets
from stulong.preparing.binning import METHODS
from stulong.preparing.deciding import NAME_IT, Choice, Settings, chosen, decide
from stulong.preparing.questionnaire import Block, blocks, no_questions, skipped_rows, tick_boxes, with_distinct_names
from stulong.preparing.roles import MEANINGS
from stulong.preparing.steps import SET_ASIDE, Categories, Rarity, Step
from stulong.preparing.tally import Tally, without_design


def _with_text_names(table: pd.DataFrame) -> pd.DataFrame:
    """The table's columns alone: pandas would copy its `attrs` with each one."""
    check_table(table)
    return pd.DataFrame(table).set_axis([str(name) for name in table.columns], axis=1)


@dataclass(frozen=True)
class Preparation:
    """One step for each column of the table that it was planned on."""

    steps: dict[str, Step]
    blocks: tuple[Block, ...] = ()  # the questions that have a column for each option

    @property
    def decisions(self) -> pd.DataFrame:
        """What happens to each column, and why."""
        rows = [(name, step.action, step.reason) for name, step in self.steps.items()]
        return pd.DataFrame(rows, columns=["column", "decision", "detail"])

    @property
    def origins(self) -> dict[str, str]:
        """For each column of the prepared table, the column that it comes from."""
        return {attribute: name for name, step in self.steps.items() for attribute in step.names(name)}

    @property
    def questions(self) -> dict[str, str]:
        """For each column of the prepared table, the question that it is an option of, or else its own name."""
        stems = {name: block.question for block in self.blocks for name in block.ticks}
        return {attribute: stems.get(name) or name for attribute, name in self.origins.items()}

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of categoricals, with the same cut points and categories as the table that was planned on."""
        raw, table = table, _with_text_names(table)
        used = {name: step for name, step in self.steps.items() if step.action != SET_ASIDE}
        deciding = [name for block in self.blocks if block.evidence for name in block.columns]
        if absent := [name for name in dict.fromkeys([*used, *deciding]) if name not in table.columns]:
            raise InputError(f"The table has no column {listed(absent)}. Add it, or plan the preparation without it.")
        skipped = skipped_rows(self.blocks, {name: Tally.of(table[name]) for name in set(deciding)})
        arrays = []
        for name, step in used.items():
            for array in step.arrays(table[name]):
                if name in skipped:
                    array[skipped[name]] = np.nan
                arrays.append(array)
        prepared = pd.DataFrame(dict(zip(self.origins, arrays, strict=True)), table.index, copy=False)
        if "source" in raw.attrs:  # synthetic rows still say so
            prepared.attrs["source"] = raw.attrs["source"]
        return prepared


def _classes(tally: Tally, step: Step) -> np.ndarray:
    """Each row's class of the target, or -1."""
    if isinstance(step, Categories) and step.bins:
        return np.append(step.bins.places(tally.name, tally.values), -1)[tally.codes]
    return tally.codes + 1 if step.action == "tick-box" else tally.codes


def plan_preparation(
    table: pd.DataFrame,
    overrides: Mapping[str, Choice] | None = None,
    *,
    method: str = "frequency",
    bins: int = 4,
    target: str | None = None,
    min_share: float = 0.01,
    drop_restated: bool = False,
    protect: Names = None,
    design: Design | None = None,
    keep_values: Mapping[str, Collection[str]] | None = None,
) -> Preparation:
    """Decide what to do with each column. The arguments are those of `prepare`.

    The plan's `decisions` say what was decided, and its `apply` prepares this table or another one alike.
    """
    table = _with_text_names(table)
    check_choice("binning method", method, METHODS)
    check_number("min_share", min_share, 0, 1)
    has_design = design is not None
    design = Design(**{role: str(name) for role, name in (design or Design()).roles.items()})
    overrides = {str(name): choice for name, choice in (overrides or {}).items()}
    keep = {
        str(name): {label(value).strip().casefold() for value in ([values] if np.isscalar(values) else values)}
        for name, values in (keep_values or {}).items()
    }
    target = None if target is None else str(target)
    unmerged = {*as_list(target), *as_list(protect)}
    protected = {*overrides, *keep, *unmerged}
    if unknown := {*protected, *design.columns} - set(table.columns):
        raise not_found("column", min(unknown), table.columns)
    roles = {name: Step(role, f"{MEANINGS[role]}; never mined") for role, name in design.roles.items()}
    analysed = design.analysed(table)
    sample = Sample.of(table, design, analysed) if has_design else without_design(len(table))
    partial = not analysed.all()
    tallies = {name: Tally.of(column[analysed] if partial else column, sample) for name, column in table.items()}
    free = {name: tally for name, tally in tallies.items() if name not in roles}
    aside = {name: Step(SET_ASIDE, f"{what}; {NAME_IT}") for name, what in no_questions(free).items()}
    aside = {name: step for name, step in aside.items() if name not in protected}
    asked = {name: tally for name, tally in free.items() if name not in aside and len(tally.values)}
    as_written = {name for name, choice in overrides.items() if isinstance(choice, str) and choice == "keep"}
    found = [Block(one.question, one.ticks) if as_written & one.ticks.keys() else one for one in blocks(asked)]
    skipped = skipped_rows(found, asked)
    boxes = tick_boxes(asked, protected, skipped)

    def step_for(name: str, how: str, classes: np.ndarray | None) -> Step:
        rarity = Rarity(0 if name in unmerged else min_share, keep.get(name, ()))
        settings = Settings(how, bins, classes, rarity, partial, name in protected, has_design)
        if name in overrides and not (name in as_written and name in boxes):
            return chosen(free[name], overrides[name], settings)
        tally = free[name]
        if name in skipped:
            tally = replace(tally, codes=np.where(skipped[name], -1, tally.codes))
        return aside.get(name) or boxes.get(name) or decide(tally, settings)

    steps: dict[str, Step] = {}
    classes = None
    if target is not None and target in free:
        steps[target] = step_for(target, "frequency" if method == "entropy" else method, None)
        classes = _classes(free[target], steps[target])
    steps = {name: roles.get(name) or steps.get(name) or step_for(name, method, classes) for name in tallies}
    shaping = {name: tally for name, tally in tallies.items() if name in free or name == design.cluster}
    refuse_baskets(shaping, [name for name in free if steps[name].action != SET_ASIDE], overrides)
    steps |= {name: step for name, step in restating.aliases(shaping, steps).items() if name not in overrides}
    steps |= restating.parents(free, protected)
    steps |= restating.close_dates(free, steps, protected)
    if drop_restated:
        steps |= restating.twins(free, steps, protected)
    for block in found:
        mined = [name for name in block.ticks if block.evidence and steps[name].action != SET_ASIDE]
        reason = f"those who skipped the question are missing, as {' and '.join(block.evidence)}"
        steps |= {name: replace(steps[name], action="tick-box", reason=reason) for name in mined}
    return Preparation(with_distinct_names(steps), tuple(found))


def prepare(
    table: pd.DataFrame,
    overrides: Mapping[str, Choice] | None = None,
    *,
    method: str = "frequency",
    bins: int = 4,
    target: str | None = None,
    min_share: float = 0.01,
    drop_restated: bool = False,
    protect: Names = None,
    design: Design | None = None,
    keep_values: Mapping[str, Collection[str]] | None = None,
) -> pd.DataFrame:
    """Make any table ready to mine. `plan_preparation` takes the same arguments, and tells what it decided.

    Continuous columns and dates are cut into intervals, rare values are merged, and tick-boxes and lists of options
    become a yes or no for each option. Identifiers, free text, a survey tool's metadata and constants are set aside.

    Parameters
    ----------
    table
        Any DataFrame.
    overrides
        For a column: "keep", "drop", a method, a number of bins, "method:bins", or a list of cut points.
    method
        How to cut: "frequency", "width", "cluster", or "entropy", which needs a `target`.
    bins
        The most intervals for a column.
    target
        The outcome's column. It is protected.
    min_share
        Values with a smaller share of the rows are merged.
    drop_restated
        Set aside a column that matches another one to one.
    protect
        Columns that stay although they restate another, and whose values are merged only below five people.
    design
        The columns of counts, weights, strata and clusters, which pass through unchanged. Decisions are made on the
        rows that it analyses, with their weights. With any design, even an empty one, the floor of five people holds
        on the smallest table and under "keep".
    keep_values
        For a column, the values that are merged only below five people, in any letter case.

    Examples
    --------
    >>> people = pd.DataFrame({"id": range(40), "age": [*range(20, 60, 2)] * 2, "town": "Brno"})
    >>> prepare(people, {"age": [30, 50]}).value_counts(sort=False).to_dict()
    {('29 or less',): 10, ('30–49',): 20, ('50 or more',): 10}
    """
    return plan_preparation(**locals()).apply(table)
