"""The whole method on one table. The command, its notebook and the explorer all come through here."""

from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from stulong.analysis.answer import Answer, effects_frame
from stulong.analysis.confounding import Confounders
from stulong.analysis.highlights import attributes_of, leading
from stulong.analysis.modification import Modification, modifiers_frame
from stulong.analysis.prepared import read
from stulong.analysis.privacy import sample_of
from stulong.analysis.question import Question
from stulong.analysis.screening import Screen
from stulong.analysis.searching import matching
from stulong.design import Design
from stulong.options import READING, THRESHOLDS, Options, taking_options
from stulong.reading.table import Reading
from stulong.thresholds import MOST_HEADLINES
lazy from stulong.report.files import save
lazy from stulong.report.page import plain_summary, summary

_OF_EXCEPTIONS = frozenset({"min_im", "min_du", "max_probe_len"})
_OF_THRESHOLDS = frozenset(option.name for option in fields(Options) if option.metadata["section"] == THRESHOLDS)
_OF_RULES = _OF_THRESHOLDS - {"alpha"}


class _Kept[T]:
    """A result that is found when it is first asked for, and that `refine` keeps if only `free_of` options change."""

    def __init__(self, find: Callable[[Analysis], T], free_of: frozenset[str]) -> None:
        self.find, self.free_of, self.__doc__ = find, free_of, find.__doc__

    def __get__(self, analysis: Analysis, _: type) -> T:
        if analysis is None:
            return self
        if self not in analysis.found:
            analysis.found[self] = self.find(analysis)
        return analysis.found[self]  # type: ignore[no-any-return]


def _kept[T](free_of: frozenset[str] = frozenset()) -> Callable[[Callable[[Analysis], T]], _Kept[T]]:
    return lambda find: _Kept(find, free_of)


class Analysis:
    """What `stulong.analyse` found. No figure in it describes fewer than five people.

    Attributes
    ----------
    effects
        With an outcome, each exposure's effect on it, in the whole sample and in subgroups.
    modifiers, p_varies
        The search for the columns by which an effect differs, and its one p for "does the effect vary at all?".
    balance, curves
        The sample by exposure; with a follow-up time, each level's risk over time.
    headlines
        The few subgroups in which a link changes that the report leads with, in order. It may be empty.
    links, link_shares
        Each pair of columns with a significant rule; for those that lead, the share at every level.
    interactions
        Every significant interaction, as `find_interactions` gives them.
    rules, leading_rules, rules_by_group
        The significant rules, on the rows where their answers are known; the best rule of each link that leads; and
        those within each value of `group`.
    exceptions, leading_exceptions
        The significant exceptions by the paper's IM and DU, and the few that lead.
    sample, decisions
        Each value's rows and share; what was done in reading and preparing, and why.
    table, design, options
        The prepared table, how its rows were sampled, and what was asked.
    """

    def __init__(self, reading: Reading, options: Options, name: str | None = None) -> None:
        self.reading, self.options, self.name = reading, options, name
        self.found: dict[_Kept[Any], Any] = {}

    def refine(self, **changes: Any) -> Analysis:
        """The analysis with some options changed. What they do not affect is kept; the rest waits to be asked for."""
        options = replace(self.options, **changes)
        changed = {name for name in changes if getattr(options, name) != getattr(self.options, name)}
        if changed & options.section(READING).keys():
            raise TypeError("Options for reading cannot be refined. Call stulong.analyse again.")
        refined = Analysis(self.reading, options, self.name)
        refined.found = {result: value for result, value in self.found.items() if changed <= result.free_of}
        return refined

    # The table

    @_kept(_OF_THRESHOLDS)
    def question(self) -> Question:
        return Question.of(self.reading, self.options)

    @property
    def table(self) -> pd.DataFrame:
        return self.question.table

    @property
    def design(self) -> Design:
        return self.question.design

    @_kept(_OF_THRESHOLDS)
    def decisions(self) -> pd.DataFrame:
        listed = self.question.decisions
        later = [(name, "later", why) for name, why in self.question.later.items()]
        return pd.concat([listed, pd.DataFrame(later, columns=listed.columns)], ignore_index=True) if later else listed

    @_kept(_OF_THRESHOLDS)
    def sample(self) -> pd.DataFrame:
        return sample_of(self.question.plain)

    @_kept(_OF_THRESHOLDS)
    def _confounders(self) -> Confounders:
        asked = self.question
        return Confounders(asked.construction, [x for x in asked.earlier if x not in asked.adjusters])

    # What the model estimates

    @_kept(_OF_RULES)
    def answer(self) -> Answer | None:
        """The model's side of the analysis, if there is an outcome that it can take."""
        target = self.question.target
        return None if target is None else Answer(self.question, target, self._confounders, self.options.alpha)

    @property
    def effects(self) -> pd.DataFrame:
        return self.answer.effects if self.answer else effects_frame([])

    @property
    def balance(self) -> pd.DataFrame | None:
        return self.answer.balance if self.answer else None

    @property
    def curves(self) -> pd.DataFrame | None:
        return self.answer.curves if self.answer else None

    @_kept(_OF_RULES)
    def modification(self) -> Modification | None:
        if self.answer is None:
            return None
        seen = [] if self.answer.is_asked else attributes_of(self.question.variables, self.interactions.head(3))
        return Modification(self.answer, list(dict.fromkeys(names[0] for names in seen)))

    @property
    def modifiers(self) -> pd.DataFrame:
        return self.modification.frame if self.modification else modifiers_frame([])

    @property
    def p_varies(self) -> float:
        return self.modification.p if self.modification else float("nan")

    # What the counts screen

    @_kept()
    def _screen(self) -> Screen:
        return Screen(self.question, self.options, self._confounders)

    @_kept(_OF_EXCEPTIONS)
    def _screen_of_rules(self) -> Screen:
        return self._screen

    @property
    def rules(self) -> pd.DataFrame:
        return self._screen_of_rules.rules

    @property
    def links(self) -> pd.DataFrame:
        return self._screen_of_rules.links.frame

    @property
    def link_shares(self) -> pd.DataFrame:
        return self._screen_of_rules.links.shares

    @property
    def leading_rules(self) -> pd.DataFrame:
        return self._screen_of_rules.leading_rules

    @_kept(_OF_EXCEPTIONS)
    def rules_by_group(self) -> pd.DataFrame | None:
        return self._screen_of_rules.rules_by_group()

    @_kept()
    def exceptions(self) -> pd.DataFrame:
        return self._screen.exceptions(self._screen_of_rules.mined)

    @_kept()
    def leading_exceptions(self) -> pd.DataFrame:
        return leading(self.exceptions, self._confounders.construction, MOST_HEADLINES)

    @_kept(_OF_RULES - {"keep_all"})
    def _interactions(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self._screen.interactions(MOST_HEADLINES)

    @property
    def interactions(self) -> pd.DataFrame:
        return self._interactions[0]

    @property
    def headlines(self) -> pd.DataFrame:
        return self.modification.headlines if self.modification else self._interactions[1]

    # Chosen findings

    def check(self, findings: pd.DataFrame) -> pd.DataFrame:
        """Rules or interactions with the column that changes each most, which is `explained_by` if it removes half."""
        return self._screen.check(findings)

    def matching(self, findings: pd.DataFrame, words: str) -> pd.DataFrame:
        """The findings whose conditions, or their labels, hold each word. Case, accents and dashes do not matter."""
        return matching(findings, words, self.reading.labels)

    def by_group(self, rules: pd.DataFrame, by: str) -> pd.DataFrame:
        """Rules, or the rules of other findings, within each value of an attribute, and the test that those differ."""
        return self._screen.by_group(rules, by)

    def rules_of(self, findings: pd.DataFrame) -> pd.DataFrame:
        """The rules of any findings, on all their known rows. `q` then allows for those rules only."""
        return self._screen.rules_of(findings)

    def interactions_of(self, rule: pd.DataFrame) -> pd.DataFrame:
        """One rule's two attributes with every other, significant or not. `q` then allows for those sets only."""
        return self._screen.interactions_of(rule)

    def exceptions_to(self, rules: pd.DataFrame, keep_all: bool = True) -> pd.DataFrame:
        """The exceptions to some rules alone. `q` then allows for those rules only."""
        return self._screen.exceptions_to(rules, keep_all)

    # The whole

    @property
    def tested(self) -> pd.DataFrame:
        """For each search, the candidates that it examined, that passed its thresholds, and that are significant."""
        frames = {"rules": self.rules, "exceptions": self.exceptions, "interactions": self.interactions}
        rows = [[frame.attrs[count] for count in ("candidates", "passed", "significant")] for frame in frames.values()]
        return pd.DataFrame(rows, list(frames), ["examined", "passed", "significant"])

    def save(self, folder: str | Path) -> Path:
        """Write the report of `stulong mine`, all or nothing, keeping any edited file. Returns its page's path."""
        return save(self, Path(folder).expanduser())

    def _repr_html_(self) -> str:
        return summary(self)

    def __repr__(self) -> str:
        return plain_summary(self)


def started(table_or_path: pd.DataFrame | str | Path, options: Options) -> Analysis:
    """An analysis whose results are found when they are first asked for."""
    name = Path(table_or_path).name if isinstance(table_or_path, str | Path) else None
    return Analysis(read(table_or_path, options), options, name)


@taking_options(Options)
def analyse(table_or_path: pd.DataFrame | str | Path, options: Options) -> Analysis:
    """The whole method on a table: read and prepare it, estimate any outcome's effects, and find rules and exceptions.

    The options are the flags of `stulong mine`. The result shows its summary in Jupyter, and `.save(folder)` writes its
    report.

    Parameters
    ----------
    table_or_path
        A DataFrame, or a file in any format that `read_table` takes.
    {options}

    Examples
    --------
    >>> import stulong
    >>> analysis = stulong.analyse(stulong.load_nhefs(), outcome="DiedBy1992=yes")
    >>> set(analysis.rules["consequents"])
    {frozenset({'DiedBy1992=yes'})}
    """
    analysis = started(table_or_path, options)
    for result in ("effects", "headlines", "interactions", "rules", "exceptions", "rules_by_group"):
        getattr(analysis, result)
    return analysis
