"""The header: which of a file's first rows it is, by how each compares with those below, and the names in it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from itertools import accumulate, pairwise

from stulong.errors import InputError, option
from stulong.numerals import is_number
from stulong.options import Options
from stulong.reading.cells import is_marker
from stulong.reading.cleaning import is_date
from stulong.reading.decisions import Decisions

FIRST_ROWS = 200
MOST_HEADER_ROWS = 3  # survey tools write each question's name, its text and its internal name
Row = list[str]
_FILLER = re.compile(r'(?:Open-Ended )?Response|\{"ImportId".*')  # as SurveyMonkey and Qualtrics write
_UNIT = re.compile(
    r"[(\[].+[)\]]|(?:[kmµ]?g|[kcm]?m|mm ?Hg|[mµ]?mol|m[lL]|lbs?|kcal|bpm|years|yrs|months|weeks|days|hours|min|"
    r"°[CF]|[%$€£]|USD|EUR)(?:/\S+)?"
)


class Sign(Enum):
    """What a cell says about its row, given the cells below it."""

    NOTHING = auto()  # it is empty, or text above free text
    TICK = auto()  # it is the only value among blanks, which a tick-box's heading is too
    FITS = auto()  # it could be one of them
    NEW_CATEGORY = auto()
    NO_NUMBER = auto()  # it is a word above numbers or dates


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of cells, above one if any row has that, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(1, 0))


def _filled(row: Row) -> set[int]:
    return {place for place, cell in enumerate(row) if cell}


def _is_comment(row: Row) -> bool:
    return row[0].startswith("#") and len(row[0].split()) > 1 and not row[0].lower().startswith("# of ")


def _first_full_row(rows: Sequence[Row]) -> int:
    """The place of the first row that fills most columns. What stands above it is a title.

    >>> _first_full_row([["Survey", "", ""], ["Made:", "2024"], [], ["age", "sex", "town"], ["40", "m", ""]])
    3
    """
    filled = [_filled(row) for row in rows]
    full = usual_width(rows)[0]
    used = set().union(*(places for places, row in zip(filled, rows, strict=True) if len(row) == full))
    wide = [
        k
        for k, places in enumerate(filled)
        if (len(places) > len(used) / 2 or len(places) == len(used) / 2 > 1) and not _is_comment(rows[k])
    ]
    for k, later in pairwise(wide):
        # A title with a separator in it, or a "label, value" line, ends early and is followed by a full row.
        short = max(filled[k]) < len(used) - 1 and len(filled[k]) <= 2
        if not (short and len(filled[later]) == len(used) and not any(map(is_number, rows[later]))):
            return k
    return wide[-1] if wide else next(k for k, places in enumerate(filled) if places)


def _repeats(cell: str, name: str) -> bool:
    own, other = (re.sub(r"[\W_]", "", text).lower() for text in (cell, name))
    return len(own) > 2 and own == other and not own.isdigit()


def _is_heading(cell: str, name: str) -> bool:
    """Whether a cell reads as a question, a unit or its column's name, which an answer does not."""
    is_question = len(cell) > 5 and cell.endswith(("?", ":", "？"))
    return is_question or _repeats(cell, name) or bool(_FILLER.fullmatch(cell) or _UNIT.fullmatch(cell))


def _restates_names(row: Row, names: Row) -> bool:
    """Whether a row spells names out, as Start Date under StartDate. Then it is header, however few the records."""
    pairs = [(cell, name) for cell, name in zip(row, names, strict=False) if cell.lower() != name.lower()]
    return sum(cell.startswith('{"ImportId"') or _repeats(cell, name) for cell, name in pairs) > 1


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(?:1[89]|20)\d\d", cell))


def _sign(cell: str, below: Sequence[str]) -> Sign:
    filled = [other for other in below if other]
    if not cell or not filled:
        return Sign.NOTHING
    seen = dict.fromkeys(filled)
    if cell in seen:
        is_tick = len(seen) == 1 and len(filled) < len(below) and not is_number(cell)
        return Sign.TICK if is_tick else Sign.FITS
    if is_marker(cell):
        return Sign.FITS
    sample = [other for other in filled[:20] if not is_marker(other)]
    for is_kind in (is_number, is_date):
        if sum(map(is_kind, sample)) > len(sample) / 2:
            if _is_year(cell) and not any(map(_is_year, seen)):
                return Sign.NEW_CATEGORY
            return Sign.FITS if is_kind(cell) else Sign.NO_NUMBER
    if len(filled) < 5 or len(seen) > len(filled) / 2 + 1:
        return Sign.NOTHING
    return Sign.FITS if cell.lower() in map(str.lower, seen) else Sign.NEW_CATEGORY


def _signs(rows: Sequence[Row], place: int, width: int) -> list[Sign]:
    below = [row for row in rows[place + 1 :] if len(row) == width]
    if below[:2] != [rows[place]] * 2:  # a header comes again where files were joined, and sorted records at once
        below = [row for row in below if row != rows[place]]
    columns = zip(*below, strict=True) if below else [()] * width
    return [_sign(cell, column) for cell, column in zip(_padded(rows[place], width), columns, strict=True)]


def _padded(row: Row, width: int) -> Row:
    return (row + [""] * width)[:width]


def _continues_header(rows: Sequence[Row], first: int, place: int, width: int) -> bool | None:
    """Whether a row under the header is more of it. None if that is in doubt."""
    if len(rows[place]) != width:
        return False
    names, row, signs = _padded(rows[first], width), rows[place], _signs(rows, place, width)
    spanned = [k for k in range(1, width) if row[k] and any(names[:k]) and names[k] in ("", names[k - 1])]
    later = [other for other in rows[place + 1 :] if any(other)]
    lacks_identifier = not row[0] and bool(later) and all(other[0] for other in later)
    if spanned and lacks_identifier:
        return True
    cells = list(zip(row, names, signs, strict=True))
    fitting = sum(sign is Sign.FITS or (is_number(cell) and not _is_year(cell)) for cell, _, sign in cells)
    headings = sum(_is_heading(cell, name) for cell, name, sign in cells if sign not in (Sign.TICK, Sign.FITS))
    if fitting:
        return headings > 3 * fitting
    if any(signs[k] is not Sign.NOTHING for k in spanned):
        return True
    strange = [cell for cell, _, sign in cells if sign in (Sign.NEW_CATEGORY, Sign.NO_NUMBER) and not is_number(cell)]
    if len(set(strange)) > 3 or (headings and (strange or lacks_identifier)):
        return True
    return None if len(strange) > 1 and len(later) > 4 else False


def _check_is_header(rows: Sequence[Row], place: int, width: int, line: str) -> None:
    signs = Counter(_signs(rows, place, width))
    only_numbers = width > 2 and all(is_number(cell) and not _is_year(cell) for cell in rows[place])
    lead = signs[Sign.FITS] - max(signs[Sign.NEW_CATEGORY], signs[Sign.TICK])
    like_record = lead > 0 or (lead == 0 and signs[Sign.FITS] > 0 and any(map(is_number, rows[place])))
    if only_numbers or (like_record and not signs[Sign.NO_NUMBER]):
        raise InputError(
            f"{line} looks like a record, not like column names. Give {option('no_header', True)} if it is a record, "
            f"or {option('header_rows', 1)} if it is the header."
        )


def _has_row_names(header: Row, below: Sequence[Row], width: int) -> bool:
    """R's write.table gives no name to its first column."""
    below = [row for row in below if len(row) == width]
    return len(header) == width - 1 and any(row[-1] for row in below) and len({row[0] for row in below}) == len(below)


def _holds_questions(above: Row, row: Row, width: int) -> bool:
    """Whether a sparse row is no title, since the names under it have gaps or repeats that it would mend."""
    if len(above) != width or len(_filled(above)) < 2 or any(is_number(cell) and not _is_year(cell) for cell in above):
        return False
    names = [cell for cell in row if cell]
    return bool(_filled(above) - _filled(row)) or len(set(names)) < len(names)


def _end_of_header(rows: Sequence[Row], first: int, end: int, width: int, places: Sequence[str]) -> int:
    """The place of the first record, given that the rows from `first` to `end` are header."""
    for place in range(end, min(len(rows), first + MOST_HEADER_ROWS)):
        if _restates_names(rows[place], rows[first]):
            end = place + 1
    if end - first == 1:
        _check_is_header(rows, first, width, places[first])
    while end < min(len(rows), first + MOST_HEADER_ROWS):
        if (continues := _continues_header(rows, first, end, width)) is None:
            raise InputError(
                f"{places[end]} could be a record or more of the header. Give {option('header_rows', end - first)} "
                f"if it is a record, or {end - first + 1} if it is not."
            )
        if not continues:
            break
        end += 1
    return end


def find_header(
    written: Sequence[Row], lines: Sequence[int], options: Options, decisions: Decisions
) -> tuple[list[Row], int, int]:
    """The header's rows, the place of the first row after them, and the number of columns."""
    rows = [[cell.strip() for cell in row] for row in written]
    if not any(map(any, rows)):
        raise InputError("The file is empty. It needs a header, and one row for each record.")
    if options.no_header:
        return [], 0, usual_width(rows)[0]
    first = _first_full_row(rows)
    below = rows[first + 1 :]
    width = usual_width(below)[0] if any(len(row) > 1 for row in below) else len(rows[first])
    if _has_row_names(rows[first], below, width):
        rows[first] = ["rownames", *rows[first]]
    if any(rows[first][width:]) or (len(rows[first]) < width and any(any(row[len(rows[first]) :]) for row in below)):
        raise InputError(
            f"The header has {len(rows[first])} cells and the rows have {width}. Give each column a name and each row "
            "all its cells."
        )
    end = first + 1
    if first and options.header_rows != 1 and _holds_questions(rows[first - 1], rows[first], width):
        first -= 1
    if options.header_rows:
        end = first + options.header_rows
        if end > len(rows):
            raise InputError(f"{option('header_rows', options.header_rows)} leaves no records. Give fewer.")
    else:
        end = _end_of_header(rows, first, end, width, [f"{decisions.unit.capitalize()} {line}" for line in lines])
    decisions.left_out((lines[k] for k in range(first) if any(rows[k])), "a title above the header")
    if end - first > 1:
        decisions.about_lines("header", lines[first:end], f"set {option('header_rows')} if one is a record")
    return [_padded(row, width) for row in rows[first:end]], end, width


def _in_levels(upper: list[list[str]], lowest: list[str], has_options: bool) -> list[str]:
    """Names from headings that span columns. A question joins its options; a section's title gives way to names."""
    own = [cell for cell in lowest if cell]
    asks = any(cell.endswith("?") for row in upper for cell in row)
    spread: list[Row] = [list(accumulate(row, lambda left, cell: str(cell or left))) for row in upper]
    parts = [list(dict.fromkeys(filter(None, cells))) for cells in zip(*spread, lowest, strict=True)]
    written = [any(cells) for cells in zip(*upper, lowest, strict=True)]
    joins = has_options or asks or len(set(own)) < len(own) or not any(map(str.isalpha, "".join(own)))
    return [" - ".join(part if joins else part[-1:]) if used else "" for part, used in zip(parts, written, strict=True)]


def names_and_labels(header: Sequence[Sequence[str]], values: Sequence[set[str]]) -> tuple[list[str], list[str]]:
    """Each column's name and label, or "". `values` holds a few of each column's values."""
    blank = [""] * len(values)
    rows = [[unicodedata.normalize("NFC", " ".join(cell.split())) for cell in row] for row in header] or [blank]
    top, *rest = rows
    has_filler = any(_FILLER.fullmatch(cell) for row in rest for cell in row)
    rest = [cells for row in rest if any(cells := ["" if _FILLER.fullmatch(cell) else cell for cell in row])]
    if not rest:
        return top, blank
    spanned = [k for k in range(1, len(top)) if rest[0][k] and top[k] in ("", top[k - 1])]
    if spanned:
        has_ticks = any(values[k] == {rest[-1][k]} for k in spanned)
        return _in_levels([top, *rest[:-1]], rest[-1], has_filler or has_ticks), blank
    names = [name or text for name, text in zip(top, rest[0], strict=True)]
    labels = [
        f"{name} ({text.strip('([])')})" if _UNIT.fullmatch(text) else text
        for name, text in zip(names, rest[0], strict=True)
    ]
    return names, labels


def distinct(names: Sequence[str], decisions: Decisions) -> list[str]:
    """The names, with a number after each repeat.

    >>> distinct(["Complete?", "age", "Complete?"], Decisions())
    ['Complete?', 'age', 'Complete? (2)']
    """
    taken, times, result = set(names), Counter[str](), []
    for name in names:
        times[name] += 1
        if times[name] > 1:
            while (numbered := f"{name} ({times[name]})") in taken:
                times[name] += 1
            taken.add(numbered)
            decisions.add(numbered, "renamed", f"an earlier column is also called {name!r}")
            name = numbered
        result.append(name)
    return result
