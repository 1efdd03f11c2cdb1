"""The explorer: read the answer to a question, browse what an analysis found, and see where each rule changes."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import ipywidgets as widgets
import pandas as pd

from stulong.analysis.pipeline import Analysis, started
from stulong.core.search import RULE
from stulong.errors import DoubtError, InputError, check_choice
from stulong.explorer import panels
from stulong.explorer.controls import Controls, row
from stulong.explorer.elements import Copier, Grid, identified, identities
from stulong.explorer.listing import FRAMES, LISTS, Listing, Order, Script, is_slow
from stulong.explorer.selection import Selection
from stulong.options import Options, showing_options
from stulong.report.labels import Naming
from stulong.report.tables import NO_MATH

type Explorable = pd.DataFrame | str | Path | Analysis
STALE = "stulong-stale"
PAGE = 20  # rows that are checked and sent to the browser at a time; sorting and searching cover all of them


def _text(role: str) -> widgets.HTML:
    return widgets.HTML(_dom_classes=["stulong-text", f"stulong-{role}", *NO_MATH.split()])


def _check_names(analysis: Analysis, by: str | None) -> None:
    """A misspelt argument is an error. A question, or what a search refuses, is put on the screen."""
    with suppress(DoubtError):
        asked = analysis.question
        _ = asked.target, asked.exposures, asked.subgroups
        if by is not None:
            check_choice("grouping column", by, asked.plain.attributes)


def _listed(view: str) -> property:
    return property(lambda explorer: explorer._listing.listed(view))


def _selected(part: str) -> property:
    def frame(explorer: Explorer) -> pd.DataFrame:
        selection = explorer._selection
        return getattr(selection, part) if selection and selection.has_rule else pd.DataFrame()

    return property(frame)


class Explorer(widgets.VBox):
    """What `stulong.explore` opens.

    Attributes
    ----------
    effects, modifiers
        With an outcome, each exposure's effects, and the search for the columns by which they differ.
    headlines, interactions, rules, exceptions
        What each of the four lists holds, after the search box and in the screen's order.
    code
        Python that gives the same six frames.
    rule, rule_interactions, rule_exceptions, rule_by_group
        The selected finding's rule, where it changes, where it passes IM and DU, and its measures in each group.
    analysis
        The `Analysis` behind the screen.
    controls
        Each widget, under the name of its option.
    """

    effects, modifiers, headlines, interactions, rules, exceptions = map(_listed, FRAMES)
    rule, rule_interactions = _selected("rule"), _selected("changes")
    rule_exceptions, rule_by_group = _selected("exceptions"), _selected("by_group")

    def __init__(self, analysis: Analysis, by: str | None, note: str | None, script: Script) -> None:
        _check_names(analysis, by := analysis.options.group if by is None else str(by))
        self.controls = Controls(analysis, by or ("Group" if "Group" in analysis.reading.table else None))
        self._note, self._script = note, script
        self._listing, self._found = Listing(analysis, analysis, analysis), pd.DataFrame(columns=list(RULE))
        self._selection: Selection | None = None
        self._is_busy = False

        self.about, self.summary, self.detail, self.call = map(_text, ["about", "summary", "detail", "call"])
        self.grid, self.copier, self.buttons = Grid(self._receive), Copier(), row().add_class("stulong-buttons")
        self._results = widgets.VBox([self.grid, self.detail, self.copier, self.call]).add_class("stulong-results")
        super().__init__([self.about, *self.controls.rows, self.summary, self.buttons, self._results])
        self.add_class("stulong-explorer")
        for control in self.controls.values():
            control.observe(self._search, "value")
        with self._working():
            self._describe(self._asked(self._listing))
        if is_slow(analysis):
            self._mark("Choose an outcome or exposures, which is quick, or search all.", {"search all columns": {}})
        else:
            self._search()

    def __repr__(self) -> str:
        return f"Explorer of {len(self.analysis.reading.table):,} rows, which shows in JupyterLab"

    @property
    def analysis(self) -> Analysis:
        return self._listing.analysis

    @property
    def code(self) -> str:
        return self._script.of(self._listing)

    def select(self, index: int) -> None:
        """Open the view of rules, and select the one with this index in `rules`, or in `analysis.rules`."""
        (key,) = identities(self.analysis.rules.loc[[index]])
        self.controls["every_rule"].value |= index not in self.rules.index
        self.controls["view"].value = "rules"
        self._receive({"select": key})

    def _asked(self, listing: Listing) -> Listing:
        """The state that the controls ask for."""
        c = {name: control.value for name, control in self.controls.items()}
        group = [] if c["group"] is None else [f"{c['by']}={c['group']}"]
        listing = listing.asking(self.controls.options, group, c["every_exception"])
        return replace(listing, view=c["view"], words=c["search"].strip(), by=c["by"], every_rule=c["every_rule"])

    def _mark(self, message: str, answers: Mapping[str, Mapping[str, str]]) -> None:
        """Say that the results on the screen are not those that the controls ask for, with a button for each answer."""
        self.summary.value = panels.MACROS.status(message, bool(self.detail.value))
        self._results.add_class(STALE)
        texts = ("Yes" if words == "so" else words[0].upper() + words[1:] for words in answers)  # as in "If so, add"
        self.buttons.children = [widgets.Button(description=text) for text in texts]
        for button, options in zip(self.buttons.children, answers.values(), strict=True):
            button.on_click(partial(self._search, answer=options))

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Until the work is done, the old results are marked. If it never is, they stay so."""
        self._is_busy, again = True, {"search again": dict[str, str]()}
        self._mark("Searching… Interrupt the kernel to stop.", {})
        try:
            yield
        except DoubtError as doubt:
            self._mark(doubt.question, doubt.answers)
        except InputError as error:
            self._mark(str(error), {})
        except KeyboardInterrupt:
            self._mark("Interrupted. An outcome or a few exposures make a search much shorter.", again)
        except Exception as error:
            self._mark(f"The search failed ({type(error).__name__}).", again)
            raise
        else:
            self._results.remove_class(STALE)
        finally:
            self._is_busy = False

    def _search(self, _: object = None, answer: Mapping[str, str] | None = None, order: Order | None = None) -> None:
        if self._is_busy:
            return
        controls, before = self.controls, self._listing
        with self._working():
            controls.answer(answer or {})
            if controls["by"].value != before.by:
                controls["group"].index = 0
            if controls["outcome"].value != before.analysis.options.outcome and before.view in {"effects", "headlines"}:
                controls["view"].value = "headlines" if controls["outcome"].value is None else "effects"
            listing = self._asked(before)
            self._show(replace(listing, orders={**listing.orders, listing.view: order}) if order else listing)

    def _describe(self, listing: Listing) -> None:
        self.controls.offer(listing.all_groups)
        self.about.value = panels.about(listing.analysis, self._note)
        self.call.value = panels.MACROS.code(self._script.of(listing))

    def _show(self, listing: Listing) -> None:
        """The answer holds the headlines itself, so it has no list. The first of them counts as selected."""
        is_answer = listing.view not in LISTS
        found = listing.listed("headlines" if is_answer else listing.view)
        kept = identified(found, self.grid.marked)
        self._select(listing, found.head(1) if kept.empty else kept)
        self._list(listing, found.head(0) if is_answer else found, PAGE)
        self._describe(listing)
        self.copier.text = panels.as_text(panels.subgroup_table(listing.analysis)) if is_answer else ""
        self.summary.value = "" if is_answer else panels.MACROS.summary(listing, found)

    def _list(self, listing: Listing, found: pd.DataFrame, most: int) -> None:
        view, rows = listing.view, found.head(most)
        if view == "rules":
            rows = listing.checked(rows).assign(reason=listing.analysis.links["reason"].reindex(rows.index))
        self.grid.show(rows, len(found) - len(rows), view, listing.orders.get(view), Naming.of(listing.analysis))
        self._listing, self._found = listing, found

    def _select(self, listing: Listing, row: pd.DataFrame) -> None:
        """Other words, or another order, change nothing that is said of a finding."""
        selection, before = Selection(replace(listing, words="", orders={}), row), self._selection
        if not (before and before.listing == selection.listing and before.row.equals(row)):
            self.detail.value = panels.detail(selection) if listing.view in LISTS else panels.answer(listing.analysis)
            self._selection, self.grid.marked = selection, "".join(identities(row))

    def _receive(self, message: dict[str, Any]) -> None:
        """Act on a click in the list. It may have been made on an earlier list, whose row or column has gone."""
        if "more" in message:
            self._list(self._listing, self._found, len(self.grid.content["rows"]) + PAGE)
        elif (column := message.get("sort", "")) in self._found:
            last = self._listing.orders.get(self._listing.view)
            ascending = not last.ascending if last and last.column == column else column in {"p", "q", "kind"}
            self._search(order=Order(column, ascending))
        elif len(row := identified(self._found, message.get("select", ""))):
            self._select(self._listing, row)


class _Explore[**P](Protocol):
    """`explore`, as editors and type checkers see it."""

    def __call__(
        self, table: Explorable, by: str | None = None, note: str | None = None, *_: P.args, **options: P.kwargs
    ) -> Explorer: ...


def _taking[**P](_: Callable[P, Options]) -> Callable[[Callable[..., Explorer]], _Explore[P]]:
    return showing_options


@_taking(Options)
def explore(table: Explorable, by: str | None = None, note: str | None = None, **options: Any) -> Explorer:
    """Open the explorer in JupyterLab: on the answer if there is an outcome, and else on the headlines.

    Parameters
    ----------
    table
        A DataFrame, a file in any format that `read_table` takes, or the result of `analyse`.
    by
        The column whose groups a rule is compared across. Without it, `group`, or else a column called Group.
    note
        A line to show at the top, such as the source.
    {options}
    """
    if isinstance(table, Analysis):
        analysis = table.refine(**options) if options else table
    else:
        analysis = started(table, Options(**options))
    return Explorer(analysis, by, note, Script(table, analysis))
