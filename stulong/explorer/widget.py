"""The explorer: browse what an analysis found, and see where each rule changes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeAlias

import ipywidgets as widgets
import pandas as pd
from IPython.display import display

from stulong.analysis.pipeline import Analysis, started
from stulong.checks import as_list
from stulong.errors import InputError, check_choice
from stulong.explorer import panels
from stulong.explorer.controls import Controls
from stulong.explorer.grid import PAGE, Grid, identified, identity
from stulong.explorer.listing import Listing, Order, is_wide
from stulong.explorer.selection import Selection
from stulong.options import Options, showing_options
from stulong.report.labels import Naming
from stulong.report.provenance import bundled_source
from stulong.report.tables import NO_MATH

Explorable: TypeAlias = pd.DataFrame | str | Path | Analysis
P = ParamSpec("P")
STALE = "stulong-stale"


def _text(role: str) -> widgets.HTML:
    box = widgets.HTML()
    for name in ("stulong-text", f"stulong-{role}", *NO_MATH.split()):
        box.add_class(name)
    return box


def _sources(analysis: Analysis, note: str | None) -> list[str]:
    table = analysis.reading.table
    said = "Source: {}. {}".format(*found) if (found := bundled_source(table)) else table.attrs.get("source")
    return [str(text) for text in (analysis.name and f"Source: {analysis.name}.", said, note) if text]


def _is_interrupt(error: BaseException | None) -> bool:
    """One that comes as a compiled kernel returns is wrapped in a SystemError."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_interrupt(error.__cause__))


def _grouping(analysis: Analysis, by: str | None) -> str | None:
    if by is not None:
        return str(by)
    return analysis.options.group or ("Group" if "Group" in analysis.table else None)


def _check_names(analysis: Analysis, by: str | None) -> None:
    """A misspelt argument is an error. What a search refuses is said on the screen, where it can be mended."""
    asked, options = analysis.question, analysis.options
    _ = asked.target
    asked.attributes([*as_list(options.exposures), *as_list(options.subgroups)])
    if by is not None:
        check_choice("grouping column", by, asked.plain.attributes)


class Explorer(widgets.VBox):
    """What `stulong.explore` opens.

    Attributes
    ----------
    headlines, interactions, rules, exceptions
        What each of the four views lists, after the search box and in the screen's order.
    code
        Python that gives the same four frames from `table`.
    rule, rule_interactions, rule_exceptions, rule_by_group
        The selected finding's rule, where it changes, where it passes IM and DU, and its measures in each group.
    analysis
        The `Analysis` behind the screen.
    controls
        Each widget, under the name of its option.
    """

    def __init__(self, analysis: Analysis, by: str | None, note: str | None, path: str | None = None) -> None:
        _check_names(analysis, by := _grouping(analysis, by))
        self.controls = controls = Controls(analysis, by)
        self._say = Naming(analysis.reading.labels, analysis.reading.table.columns)
        self._sources, self._path = _sources(analysis, note), path
        self._listing = self._asked(Listing(analysis, analysis, analysis))
        self._listed = pd.DataFrame()
        self._selection: Selection | None = None
        self._is_busy = self._has_searched = False

        self.about, self.summary, self.detail, self.call = map(_text, ["about", "summary", "detail", "call"])
        self.grid = Grid(self._receive)
        self._again = widgets.Button(description="Search again").add_class("stulong-again")
        self._again.on_click(self._search)
        self._results = widgets.VBox([self.grid, self.detail, self.call]).add_class("stulong-results")
        super().__init__([self.about, *controls.question, *controls.lists, self.summary, self._again, self._results])
        self.add_class("stulong-explorer")
        self._describe(self._listing)
        self._mark("Not searched yet.", can_retry=True)
        for control in controls.values():
            control.observe(self._search, "value")
        if not is_wide(analysis):
            self._search()

    def _ipython_display_(self) -> None:
        """On a wide table the controls appear first, so that one can interrupt and ask a narrower question."""
        display(self._repr_mimebundle_() | {"text/plain": repr(self)}, raw=True)
        self._search_once()

    def __repr__(self) -> str:
        if not self._has_searched:
            return "Explorer: not searched yet"
        return f"Explorer: {len(self._listed):,} listed under {self._listing.view}"

    # What the screen lists

    @property
    def analysis(self) -> Analysis:
        return self._listing.analysis

    @property
    def headlines(self) -> pd.DataFrame:
        return self._listing.listed("headlines")

    @property
    def interactions(self) -> pd.DataFrame:
        return self._listing.listed("interactions")

    @property
    def rules(self) -> pd.DataFrame:
        return self._listing.listed("rules")

    @property
    def exceptions(self) -> pd.DataFrame:
        return self._listing.listed("exceptions")

    @property
    def code(self) -> str:
        return self._listing.code if self._path is None else f"table = {self._path!r}\n{self._listing.code}"

    # The selected rule

    @property
    def rule(self) -> pd.DataFrame:
        return self._selected("rule")

    @property
    def rule_interactions(self) -> pd.DataFrame:
        return self._selected("changes")

    @property
    def rule_exceptions(self) -> pd.DataFrame:
        return self._selected("exceptions")

    @property
    def rule_by_group(self) -> pd.DataFrame:
        return self._selected("by_group")

    def _selected(self, part: str) -> pd.DataFrame:
        self._search_once()
        return pd.DataFrame() if self._selection is None else getattr(self._selection, part)

    def select(self, index: int) -> None:
        """Open the view of rules, and select the one with this index in `rules`."""
        key = identity(self.rules.loc[index])
        self.controls["view"].value = "rules"
        self._receive({"select": key})

    # Reacting

    def _asked(self, listing: Listing) -> Listing:
        """The state that the controls ask for."""
        c = self.controls
        listing = listing.asking(c.options, c.group, c["every_exception"].value)
        return replace(listing, view=c["view"].value, words=c["search"].value.strip(), by=c["by"].value)

    def _mark(self, message: str, can_retry: bool = False) -> None:
        """Say that the results on the screen are not those that the controls ask for."""
        is_showing = bool(self.grid.content.get("rows"))
        self.summary.value = panels.status(f"{message} The results below are out of date." if is_showing else message)
        self._results.add_class(STALE)
        self._again.layout.display = None if can_retry else "none"

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Until the work is done, the old results are marked. If it never is, they stay so."""
        self._is_busy = True
        self._mark("Searching… Interrupt the kernel to stop.")
        try:
            yield
        except InputError as error:
            self._mark(str(error))
        except BaseException as error:
            if not _is_interrupt(error):
                self._mark(f"The search failed ({type(error).__name__}).", can_retry=True)
                raise
            self._mark("Interrupted. An outcome or a few exposures make a search much shorter.", can_retry=True)
        else:
            self._results.remove_class(STALE)
        finally:
            self._is_busy = False

    def _search_once(self) -> None:
        if not self._has_searched:
            self._search()

    def _search(self, _: object = None, orders: dict[str, Order] | None = None) -> None:
        if self._is_busy:
            return
        self._has_searched = True
        with self._working():
            if self.controls["by"].value != self._listing.by:
                self.controls["group"].index = 0
            listing = self._asked(self._listing if orders is None else replace(self._listing, orders=orders))
            listed = listing.listed(listing.view)
            kept = identified(listed, self.grid.marked) if self.grid.marked else listed.iloc[:0]
            row = kept if len(kept) else listed.head(1)
            if not (self._selection and self._selection.is_of(listing, row)):
                self._select(listing, row)
            self._listing, self._listed = listing, listed
            self._list(PAGE)
            self._describe(listing)
            self.summary.value = panels.summary(listing, listed)

    def _describe(self, listing: Listing) -> None:
        self.controls.offer(listing.all_groups, self._say)
        self.controls.offer_groups(listing.all_groups)
        self.about.value = panels.about(listing, self._sources, self._say)
        self.call.value = panels.code(self.code)

    def _list(self, most: int) -> None:
        view = self._listing.view
        self.grid.show(self._listed, view, self._listing.orders.get(view), self._say, most)

    def _select(self, listing: Listing, row: pd.DataFrame) -> None:
        selection = Selection(listing, row) if len(row) else None
        self.detail.value = panels.detail(selection, self._say) if selection else ""
        self._selection, self.grid.marked = selection, identity(row.iloc[0]) if selection else ""

    def _receive(self, message: dict[str, Any]) -> None:
        """Act on a click in the list. It may have been made on an earlier list, whose row or column has gone."""
        view, orders = self._listing.view, self._listing.orders
        if "more" in message:
            self._list(len(self.grid.content["rows"]) + PAGE)
        elif (column := message.get("sort", "")) in self._listed:
            is_again = view in orders and orders[view].column == column
            ascending = not orders[view].ascending if is_again else column in {"q", "kind"}
            self._search(orders={**orders, view: Order(column, ascending)})
        elif "select" in message and len(row := identified(self._listed, message["select"])):
            self._select(self._listing, row)


class _Explore(Protocol[P]):
    """`explore`, as editors and type checkers see it."""

    def __call__(
        self, table: Explorable, by: str | None = None, note: str | None = None, *_: P.args, **options: P.kwargs
    ) -> Explorer: ...


def _taking(_: Callable[P, Options]) -> Callable[[Callable[..., Explorer]], _Explore[P]]:
    return showing_options


@_taking(Options)
def explore(table: Explorable, by: str | None = None, note: str | None = None, **options: Any) -> Explorer:
    """Open the explorer in JupyterLab, on the headlines. The options are those of `stulong.analyse`.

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
        return Explorer(table.refine(**options) if options else table, by, note)
    path = str(table) if isinstance(table, str | Path) else None
    return Explorer(started(table, Options(**options)), by, note, path)
