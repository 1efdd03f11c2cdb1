"""A questionnaire as it was asked: which columns are no questions, which are one question, and who skipped it.

A question that allows several answers has a column for each tick-box, or a list of options in each cell.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from stulong.columns import categories, is_non_answer
from stulong.core.items import MOST_CODES
from stulong.preparing.hints import words
from stulong.preparing.order import arranged
from stulong.preparing.steps import SET_ASIDE, Rarity, Step, pool_name, spread
from stulong.preparing.tally import Tally, labels_of
from stulong.thresholds import BY_CHANCE, DIP_ERRORS, LEAST_LISTS, LEAST_PEOPLE, LEFT_RATIO, MOST_EXAMINED

TICKS = {"1", "x", "y", "yes", "true", "on", "checked", "selected", "ticked", "mentioned", "✓", "✔", "☑"}
NO_TICKS = {"0", "n", "no", "false", "none", "off", "unchecked", "not selected", "not mentioned"}

# For each tool: names of which two show that it wrote the table, and the names of its other metadata.
_TOOLS = {
    "Qualtrics": (
        r"responseid|recordeddate|distributionchannel|userlanguage|durationinseconds|"
        r"recipient(?:lastname|firstname|email)|external(?:data)?reference",
        r"startdate|enddate|status|responsetype|ipaddress|progress|finished|location(?:latitude|longitude|accuracy)|"
        r"qrecaptchascore|qrelevantid.*|.+(?:firstclick|lastclick|pagesubmit|clickcount)",
    ),
    "SurveyMonkey": (r"respondentid|collectorid|ipaddress", r"startdate|enddate|date(?:created|modified)"),
    "LimeSurvey": (
        r"submitdate|datesubmitted|lastpage|startlanguage",
        r"seed|token|startdate|datestarted|datestamp|datelastaction|ipaddr(?:ess)?|ref(?:errer)?url|"
        r"(?:interview|total)time|(?:group|question)time.+",
    ),
    "KoboToolbox or ODK": (
        r"_(?:uuid|submissiontime|validationstatus|submittedby)|submissiondate|submitter(?:id|name)|(?:meta)?instanceid",
        r"_.+|start|end|today|starttime|endtime|deviceid|username|audit(?:url)?|key|attachments(?:present|expected)|"
        r"status|reviewstate|edits|formversion|metarootuuid",
    ),
    "Microsoft Forms": (r"starttime|completiontime", r"lastmodifiedtime|email|name"),
    "Google Forms": (r"timestamp|.+\?.*", "timestamp"),
    "REDCap": (r"(?:redcap)?(?:repeatinstrument|repeatinstance|surveyidentifier)|surveytimestamp", r".+timestamp"),
}
_MOMENT = re.compile(r"(?:start|end|completion)(?:date|time)?|timestamp|today")  # as numbers, these are measurements
_FORM_STATUS = re.compile(r".+_complete|Complete\?(?: \(\d+\)|\.\d+)?")  # REDCap ends each form with one
_WRITE_IN = re.compile(r".*(?:_TEXT| - Text)|(?i:.*(?:\[(?:other|\w*comment)\]|please (?:specify|describe)\W*))")
_MAYBE_WRITE_IN = re.compile(r".*\b(?:other|oth|specify|comments?|remarks?|notes?|feedback|anything else|explain)\b.*")
# A question and then an option: pets___1, Pets (choice=Cat), pets/cat and Q3[SQ001]; then Pets - Cat, Q3_1 and Q3a.
_EXPORTED_OPTION = re.compile(r"(.+?)(?:___\w+| \(choice=.+\)|\?/.+|/[^/ ]+| ?\[.+\])")
_ANY_OPTION = re.compile(r"(.+?)(?: - .+|: .+|[_.][^_.]+|(?<=\d)[a-z])")
_NONE_OF_THEM = re.compile(r"(?:.* )?(?:none|none of (?:the above|these|them)|nothing)")

Tallies = Mapping[str, Tally]


def _is_write_in(tally: Tally) -> bool:
    """Whether a column's name asks for people's own words, and it holds words."""
    if not tally.is_text or len(tally.values) < 2 or {text.lower() for text in tally.labels} <= TICKS | NO_TICKS:
        return False
    are_own = len(tally.values) > 2 and (tally.people == 1).mean() >= 0.5
    if _WRITE_IN.fullmatch(tally.name):
        return are_own or tally.records.sum() < tally.sample.records / 2
    return are_own and bool(_MAYBE_WRITE_IN.fullmatch(words(tally.name)))


def no_questions(tallies: Tallies) -> dict[str, str]:
    """The columns that a survey tool adds, and the boxes in which people write their own words, with what each is."""
    names = {name: re.sub(r"(?<=.)_|[^\w?]", "", name.lower()) for name in tallies}
    names = {name: text for name, text in names.items() if not (_MOMENT.fullmatch(text) and tallies[name].is_numeric)}
    found = {name: "a write-in or comment" for name, tally in tallies.items() if _is_write_in(tally)}
    for tool, (signs, others) in _TOOLS.items():
        shown = [text for text in names.values() if re.fullmatch(signs, text)]
        if len(shown) > 1 or any(text.startswith("redcap") for text in shown):
            own = [name for name, text in names.items() if re.fullmatch(f"{signs}|{others}", text) and "?" not in text]
            found |= {name: f"metadata, as from {tool}" for name in own if "metadata" not in found.get(name, "")}
    for name in filter(_FORM_STATUS.fullmatch, tallies):
        states = set(tallies[name].labels)
        if states & {"2", "Complete"} and states <= {"0", "1", "2", "Incomplete", "Unverified", "Complete"}:
            found[name] = "metadata, as from REDCap"
    return found


def _holds(tally: Tally, texts: frozenset[str]) -> np.ndarray:
    """The rows with one of some values, of which "" is a blank."""
    return np.array([text in texts for text in [*tally.labels, ""]])[tally.codes]


@dataclass(frozen=True)
class Block:
    """A question with a column for each option, and how to tell who skipped it from who saw it and ticked nothing."""

    question: str
    ticks: dict[str, frozenset[str]]  # what a tick is in each column
    gates: dict[str, frozenset[str]] = field(default_factory=dict)  # the answers of those who were not asked
    later: tuple[str, ...] = ()  # the columns that are all blank for those who left before it
    is_required: bool = False  # whoever saw it ticked something
    evidence: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [*self.ticks, *self.gates, *self.later]

    def ticked(self, tallies: Tallies) -> np.ndarray:
        """How many options each row has."""
        return np.sum([_holds(tallies[name], tick) for name, tick in self.ticks.items()], axis=0)

    def skipped(self, tallies: Tallies) -> np.ndarray:
        """The rows of those who did not answer."""
        unticked = self.ticked(tallies) == 0
        signs = [_holds(tallies[name], answers) for name, answers in self.gates.items()]
        signs.append(_answered_none(tallies, self.later) if self.later else np.full(len(unticked), self.is_required))
        return unticked & np.any(signs, axis=0)


def _answered_none(tallies: Tallies, names: tuple[str, ...]) -> np.ndarray:
    blank = np.ones(len(tallies[names[0]].codes), bool)
    for name in names:
        if not (blank := blank & (tallies[name].codes < 0)).any():
            break
    return blank


def _closing_answers(tally: Tally, tickers: np.ndarray, unticked: float) -> frozenset[str]:
    """A column's answers that come with no tick, if they read as a no or account for most who have none."""
    size, sample = len(tally.values) + 1, tally.sample
    least = max(sample.floor, np.log(BY_CHANCE) / np.log(unticked / sample.records))
    records = np.append(tally.records, sample.records - tally.records.sum())  # the blanks are last, as -1 is
    closed = records >= least
    closed[-1] &= records[-1] < unticked  # else it may be a question that follows a tick
    for rows in (tickers[:1000], tickers):  # a few rows rule out most columns
        closed[tally.codes[rows]] = False
        if not closed.any():
            return frozenset()
    closed &= sample.people(tally.codes.astype(int) % size, size) >= least
    answers = [text for text, is_closed in zip([*tally.labels, ""], closed, strict=True) if is_closed]
    if records[closed].sum() >= unticked / 2:
        return frozenset(answers)
    return frozenset(text for text in answers if text.lower() in {"", "never", *NO_TICKS} or is_non_answer(text))


def _with_skips(block: Block, tallies: Tallies) -> Block:
    """The block, with any evidence that some of those who ticked nothing never answered it."""
    ticked, counts = block.ticked(tallies), next(iter(tallies.values())).sample.counts
    counts = np.ones(len(ticked)) if counts is None else counts
    if ticked.all() or not ticked.any():
        return block
    if any(_NONE_OF_THEM.fullmatch(words(text)) for name, tick in block.ticks.items() for text in (name, *tick)):
        return replace(block, is_required=True, evidence=("it has an option for none",))

    tickers, unticked = np.flatnonzero(ticked), counts[ticked == 0].sum()
    others = [tally for name, tally in tallies.items() if name not in block.ticks and len(tally.values) <= MOST_CODES]
    gates = {tally.name: found for tally in others if (found := _closing_answers(tally, tickers, unticked))}
    if gates:
        block = replace(block, gates=gates, evidence=(f"{next(iter(gates))!r} marks a group with no tick at all",))

    rest, names = (ticked == 0) & ~block.skipped(tallies), list(tallies)
    later = tuple(names[max(map(names.index, block.ticks)) + 1 :])
    if later and rest.any():
        left = _answered_none(tallies, later)
        expected = np.average(left[tickers], weights=counts[tickers]) * counts[rest].sum()
        is_asked_of_all = not left[ticked == 0].all()
        if is_asked_of_all and counts[left & rest].sum() >= LEAST_PEOPLE + LEFT_RATIO * expected:
            block = replace(block, later=later, evidence=(*block.evidence, "some answered nothing from there on"))
            rest &= ~left

    none, one, two = (counts[rows].sum() for rows in (rest, ticked == 1, ticked == 2))
    if (
        block.question
        and len(block.ticks) > 2
        and all(more - one > DIP_ERRORS * np.sqrt(more + one) for more in (none, two))
    ):
        return Block(block.question, block.ticks, is_required=True, evidence=("far more ticked nothing than one box",))
    return block


def _question_of(tally: Tally) -> str | None:
    """The question of which a column looks like an option: "" if its name gives none, and None if it is no option."""
    texts = {text.lower() for text in tally.labels} if 0 < len(tally.values) <= 2 else NO_TICKS
    is_box = len(texts) == 1 and tally.has_blanks and not texts & NO_TICKS
    if not is_box and not (len(texts) == 2 and texts & TICKS and texts & NO_TICKS):
        return None
    parts = _EXPORTED_OPTION.fullmatch(tally.name)
    if is_box or texts & {"checked", "selected", "mentioned"} or " - " in tally.name:
        parts = parts or _ANY_OPTION.fullmatch(tally.name)
    return parts[1] if parts else "" if is_box and words(tally.labels[0]) == words(tally.name) else None


def blocks(tallies: Tallies) -> list[Block]:
    """The questions that have a column for each option."""
    ticks: dict[str, dict[str, frozenset[str]]] = {}
    for name, tally in tallies.items():
        if (question := _question_of(tally)) is not None:
            ticks.setdefault(question, {})[name] = frozenset(t for t in tally.labels if t.lower() not in NO_TICKS)
    found = [Block(question, boxes) for question, boxes in ticks.items() if len(boxes) > 1]
    # A "no" in words is an answer. A 0 or "Unchecked" is also written for those who never saw the question.
    said_no = {name for block in found for name in block.ticks if "no" in map(str.lower, tallies[name].labels)}
    return [_with_skips(block, tallies) if said_no.isdisjoint(block.ticks) else block for block in found]


def skipped_rows(found: Iterable[Block], tallies: Tallies) -> dict[str, np.ndarray]:
    """For each option of a question that some skipped, their rows."""
    rows = [(block, block.skipped(tallies)) for block in found if block.evidence]
    return {name: skipped for block, skipped in rows for name in block.ticks}


def options_in(cell: str, separator: str | None) -> list[str]:
    """A cell's options. A separator inside brackets is part of an option, and a refusal has none.

    >>> options_in("Cat, Bird (parrot, finch)", ",")
    ['Cat', 'Bird (parrot, finch)']
    """
    if separator is None:
        return [cell]
    parts = re.split(rf"{re.escape(separator)}(?![^()]{{0,200}}\))", cell) if "(" in cell else cell.split(separator)
    options = list(dict.fromkeys(filter(None, map(str.strip, parts))))
    return [] if len(options) == 1 and is_non_answer(options[0]) else options


@dataclass(frozen=True)
class Option:
    """An attribute that is "yes" where a cell has any of the `answers`."""

    name: str
    answers: frozenset[str]

    def ticked(self, cells: Sequence[Sequence[str]]) -> np.ndarray:
        """1 or 0 for each cell, and -1 for one with no options."""
        return np.array([not self.answers.isdisjoint(cell) if cell else -1 for cell in cells], int)


@dataclass(frozen=True)
class Ticks(Step):
    """A yes or no for each option. With no `separator` the column is one tick-box, and a blank is a no."""

    options: tuple[Option, ...] = ()
    separator: str | None = None

    def names(self, name: str) -> list[str]:
        return [option.name for option in self.options]

    def arrays(self, column: pd.Series) -> list[pd.api.extensions.ExtensionArray]:
        codes, values = categories(column)
        cells = [options_in(text, self.separator) for text in labels_of(values)]
        blank = 0 if self.separator is None else -1
        return [spread(option.ticked(cells), codes, ("no", "yes"), blank=blank) for option in self.options]


def _attribute_name(text: str) -> str:
    """A name without "=", which stands between an attribute and its value in a rule."""
    return text.replace(">=", "≥").replace("<=", "≤").replace("=", ":")


def _recombine(cells: list[list[str]], separator: str) -> bool:
    """Whether cells are lists of varying length from one stock of options, and not phrases such as "Yes, daily"."""
    lists = [cell for cell in cells if len(cell) > 1]
    alone = {cell[0] for cell in cells if len(cell) == 1}
    uses = Counter(option for cell in cells for option in cell)
    if len({len(cell) for cell in cells} - {0}) < 2 or len(uses) >= len(cells) + (separator in ";|"):
        return False
    made_of_answers = [cell for cell in lists if alone.issuperset(cell)]
    if separator == " ":  # "north east" is one answer
        return any(len(cell) > 2 for cell in made_of_answers) and len(made_of_answers) > 0.8 * len(lists)
    leaders, followers = {cell[0] for cell in lists}, {option for cell in lists for option in cell[1:]}
    return bool(made_of_answers) or len(leaders & followers) >= max(1, len(leaders) / 3)


def separator_of(tally: Tally) -> str | None:
    """What stands between the options in a column's cells, or None if they are no lists."""
    if not tally.is_text:
        return None
    commonest = np.argsort(-tally.records, kind="stable")[:MOST_EXAMINED]
    texts = tally.values[commonest].tolist()
    marks = set("".join(texts))
    for separator in filter(marks.__contains__, "\n;|, "):
        cells = [options_in(text, separator) for text in texts]
        lists = np.average([len(cell) > 1 for cell in cells], weights=tally.records[commonest])
        if lists >= LEAST_LISTS and _recombine(cells, separator):
            return separator
    return None


def _answers(tally: Tally, cells: list[list[str]], separator: str, rarity: Rarity) -> dict[str, list[str]]:
    """Each common option and its parts, in order; and last, the name and the parts of all rare ones."""
    holders: dict[str, list[int]] = {}
    for place, cell in enumerate(cells):
        for part in cell:
            holders.setdefault(part, []).append(place)
    # The parts of an option that holds the separator itself, such as "Arts, crafts", always come together.
    together: dict[tuple[int, ...], list[str]] = {}
    for part, places in holders.items():
        together.setdefault(tuple(places), []).append(part)
    answers = {f"{separator.strip()} ".join(parts): parts for parts in together.values()}
    totals, records = (np.array([sums[list(at)].sum() for at in together]) for sums in (tally.totals, tally.records))
    is_common = rarity.common(tally.sample, totals, records, rarity.wanted(list(answers)))
    common = sorted(name for name, stays in zip(answers, is_common, strict=True) if stays)
    found = {name: answers[name] for name in arranged(tuple(common))[0]}
    return found | {pool_name(answers): [part for name in answers.keys() - found.keys() for part in answers[name]]}


def split(tally: Tally, separator: str, rarity: Rarity) -> Step:
    """An attribute for each option that enough people chose, and enough did not."""
    cells = [options_in(text, separator) for text in tally.labels]
    answers = _answers(tally, cells, separator, rarity)
    rest = list(answers)[-1]
    options = {}
    for name, parts in answers.items():
        option = Option(_attribute_name(f"{tally.name}: {name}"), frozenset(parts))
        if tally.people_in(option.ticked(cells), 2).min() >= tally.sample.floor:
            options[name] = option
    if not options:
        return Step(SET_ASIDE, "lists of options, each of which nearly all or nearly none chose")
    remarks = [f"several answers in a cell: a yes or no for each of {len(options)} options"]
    if rest in options:
        remarks.append(f"rare options became {rest!r}")
    if any(parts and name not in options for name, parts in answers.items()):
        remarks.append(f"options on which {tally.sample.too_few} differ were left out")
    if tally.has_blanks or not all(cells):
        remarks.append("those who gave no answer are missing")
    return Ticks("split", "; ".join(remarks), tuple(options.values()), separator)


def _is_mere_tick(tally: Tally) -> bool:
    """Whether a column's one value is a tick, or repeats its name."""
    return tally.labels[0].lower() in TICKS or f" {words(tally.labels[0])} " in f" {words(tally.name)} "


def _tick_box(tally: Tally, keep_name: bool, skipped: np.ndarray | bool) -> Step:
    value = tally.labels[0]
    if tally.sample.people(np.where(skipped, -1, tally.codes >= 0), 2).min() < tally.sample.floor:
        return Step(SET_ASIDE, f"a tick-box on which {tally.sample.too_few} differ")
    name = _attribute_name(tally.name if _is_mere_tick(tally) else f"{tally.name}: {value}")
    option = Option(tally.name if keep_name else name, frozenset([value]))
    return Ticks("tick-box", "yes where it is filled, and no where it is blank", (option,))


def tick_boxes(
    tallies: Mapping[str, Tally], protected: Collection[str], skipped: Mapping[str, np.ndarray]
) -> dict[str, Step]:
    """Steps for the columns of one value and blanks, if it is a tick or the next column has another option."""
    single = {
        place: tally
        for place, tally in enumerate(tally for tally in tallies.values() if len(tally.values))
        if len(tally.values) == 1 and tally.has_blanks and tally.labels[0].lower() not in NO_TICKS
    }
    steps = {}
    for place, tally in single.items():
        beside = [single[near] for near in (place - 1, place + 1) if near in single]
        is_one_of_several = any(other.labels != tally.labels and (other.codes != tally.codes).any() for other in beside)
        if _is_mere_tick(tally) or is_one_of_several:
            steps[tally.name] = _tick_box(tally, tally.name in protected, skipped.get(tally.name, False))
    return steps


def with_distinct_names(steps: dict[str, Step]) -> dict[str, Step]:
    """Rename any option whose name another column has."""
    taken, renamed = set(steps), {}
    for column, step in steps.items():
        if isinstance(step, Ticks):
            options = []
            for option in step.options:
                name = option.name
                while name in taken and name != column:
                    name += " (option)"
                taken.add(name)
                options.append(replace(option, name=name))
            renamed[column] = replace(step, options=tuple(options))
    return steps | renamed
