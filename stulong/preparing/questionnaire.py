"""A questionnaire as it was asked: which columns are no questions, which are one question, and who skipped it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from stulong.columns import is_non_answer
from stulong.core.items import MOST_CODES
from stulong.limits import LEAST_PEOPLE
from stulong.preparing.hints import words
from stulong.preparing.tally import Tally

BY_CHANCE = 1e-5  # a group in which nobody ticked was not asked, if chance would give that less often
LEFT_RATIO = 3  # those who ticked nothing had left, if they answered nothing more this many times as often as others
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
    if block.question and len(block.ticks) > 2 and all(more - one > 3 * np.sqrt(more + one) for more in (none, two)):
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
