"""Find a table in its text: the delimiter, the headings, the first row and the decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from backend import files
from backend.errors import InputError
from backend.tables import cells
from backend.tables.headings import known_unit, name_and_unit, names_time
from backend.tables.questions import Answers, Question, answer

LONGEST_LINE = 1_000_000
_HEAD_LINES = 120
_HEAD_CELLS = 1500
# None stands for runs of spaces. In a tie, the earlier delimiter wins.
_DELIMITERS = ("\t", ";", "|", ",", None)
_SPACED_CELL = re.compile(r'"([^"]*)"|((?:^[#%] +)?\S+(?: [(\[]\S{0,20}[)\]])?)')
# Not every "#": a spreadsheet's errors, such as #REF!, are cells.
_REMARK = re.compile(r"\s*(?:#(?![A-Z][A-Z/0]+[!?]?(?:\W|$))|```|% )")
_NO_HEADING = re.compile(r"\s*(?:[-+]?[\d.,]+ ?%|#[A-Z][A-Z/0]+[!?]?)\s*")


class Layout(Struct, frozen=True):
    delimiter: str | None
    headings: tuple[str, ...]  # all empty if the table has none
    start: int  # the byte at which the rows begin
    decimal: str


def split_rows(
    text: str, delimiter: str | None, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with the number of the line on which it ends."""
    rows: Iterator[tuple[int, list[str]]]
    if delimiter is None:
        spaced = (_SPACED_CELL.findall(line) for line in text.split("\n"))
        rows = enumerate(([quoted or bare for quoted, bare in row] for row in spaced), 1)
    else:
        lines = (line + "\n" for line in text.split("\n"))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        rows = ((reader.line_num, row) for row in reader)
    return ((line, row) for line, row in rows if any(map(str.strip, row)))


def is_remark(row: list[str]) -> bool:
    return _REMARK.match(row[0] + " ") is not None


def find_layout(file_name: str, data: bytes, answers: Answers) -> Layout:
    """Each line of `data` ends with a line feed."""
    lines = data[:LONGEST_LINE].split(b"\n", _HEAD_LINES)[:_HEAD_LINES]
    head = files.to_text(b"\n".join(lines))
    splits = {delimiter: _first_rows(head, delimiter) for delimiter in _DELIMITERS}
    delimiter = _choose_delimiter(splits)
    rows = splits[delimiter]
    if all(is_remark(row) for _, row in rows):
        raise InputError(f"{file_name} is empty.")
    headings, skipped = _find_headings([row for _, row in rows])
    skipped_lines = rows[skipped - 1][0] if skipped else 0
    start = sum(len(line) + 1 for line in lines[:skipped_lines])
    first_rows = [row for _, row in rows[skipped:]]
    if _outrun(first_rows, headings, lines[skipped_lines - 1], delimiter):
        first_line = files.to_text(lines[rows[skipped][0] - 1])
        headings = _with_row_names(file_name, headings, first_rows, first_line)
    decimal = answer(answers, "decimal", cells.DECIMAL_MARKS) or _choose_decimal(
        file_name, first_rows, data, start, delimiter
    )
    return Layout(delimiter, headings, start, decimal)


def _first_rows(head: str, delimiter: str | None) -> list[tuple[int, list[str]]]:
    rows, count = [], 0
    for line, row in split_rows(head, delimiter):
        while not row[-1].strip():
            row.pop()
        rows.append((line, row))
        count += len(row)
        if count > _HEAD_CELLS and len(rows) > 30:
            break
    return rows


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows[len(rows) // 2 :])
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _choose_delimiter(splits: dict[str | None, list[tuple[int, list[str]]]]) -> str | None:
    """The one that splits most rows, and leaves the largest share of numbers."""
    shares = {}
    for delimiter, numbered in splits.items():
        rows = [row for _, row in numbered if not is_remark(row)]
        if _usual_width(rows) > 1:
            filled = [cell for row in rows[len(rows) // 2 :] for cell in row if cell.strip()]
            shares[delimiter] = sum(map(cells.is_number, filled)) / len(filled)
    if None in shares and any(mark in shares for mark in "\t;|"):
        del shares[None]
    if None in shares and "," in shares and shares[None] < 1:
        del shares[None]  # spaces that part words, or numbers from their units
    if shares:
        return max(shares, key=shares.__getitem__)
    # One column, or a second that is mostly empty, which only the headings reveal.
    marks = (mark for mark in "\t;," if splits[mark] and _splits_words(splits[mark][0][1]))
    return next(marks, "\t")


def _splits_words(row: list[str]) -> bool:
    return len(row) > 1 and not any(map(cells.is_number, row))


def _find_headings(rows: list[list[str]]) -> tuple[tuple[str, ...], int]:
    """The headings, and how many rows come before the data."""
    data = [row for row in rows if not is_remark(row) and any(map(cells.is_number, row))]
    if not data:
        widest = max(range(len(rows)), key=lambda index: len(rows[index]))
        return _headings_of(rows[widest]), widest + 1
    late, width = data[len(data) // 2 :], _usual_width(data)
    numeric = [
        column
        for column in range(max(map(len, late)))
        if sum(_vote(row[column]) for row in late if column < len(row)) > 0
    ]

    def votes(row: list[str]) -> list[int]:
        return [_vote(row[column]) for column in numeric if column < len(row)]

    def is_data(row: list[str]) -> bool:
        is_label = row[0].rstrip().endswith(":") or is_remark(row)
        return not is_label and 1 in votes(row) and -1 not in votes(row) and 2 * len(row) > width

    first = next((index for index, row in enumerate(rows) if is_data(row)), rows.index(data[0]))
    # Traces may be headed by numbers, such as their voltages, if the first heading says "time".
    worded = [i for i in range(first) if 1 not in votes(rows[i]) or _heads_traces(rows[i], width)]
    named = [index for index in worded if not _is_units(rows[index])] or worded
    # A first row of data can be all text too, but a heading is no percentage or failed formula.
    named = [index for index in named if not any(map(_NO_HEADING.fullmatch, rows[index]))] or named
    best = max(reversed(named), key=lambda index: votes(rows[index]).count(-1), default=None)
    if best is None or (width > 1 and sum(map(bool, _headings_of(rows[best]))) < 2):
        # No headings. A row with a flaw in it is still data, and must not pass for a title.
        while first and 1 in votes(rows[first - 1]) and not rows[first - 1][0].endswith(":"):
            first -= 1
        return ("",) * width, first
    headings = _headings_of(rows[best])
    if best + 1 < first and _is_units(rows[best + 1]):
        best += 1
        units = [cell.strip("()[]#-: ") for cell in rows[best]] + [""] * len(headings)
        headings = tuple(
            f"{heading} ({unit})" if unit and not name_and_unit(heading)[1] else heading
            for heading, unit in zip(headings, units, strict=False)
        )
    return headings, best + 1


def _vote(cell: str) -> int:
    """1 for a number, 0 for nothing, −1 for text."""
    return 0 if cells.is_missing(cell) else 1 if cells.is_number(cell) else -1


def _outrun(
    rows: list[list[str]], headings: tuple[str, ...], line: bytes, delimiter: str | None
) -> bool:
    """Whether every row has one cell more than the `line` that holds the headings."""
    if delimiter == "," or (delimiter and line.endswith(delimiter.encode())):
        return False  # a surplus comma has its own message, and a spreadsheet pads its rows
    return any(headings) and {len(row) for row in rows} == {len(headings) + 1}


def _with_row_names(
    file_name: str, headings: tuple[str, ...], rows: list[list[str]], first_line: str
) -> tuple[str, ...]:
    """R gives its row names no heading. Other surplus cells may be notes.

    Row names all differ, and R quotes them but no other number.
    """
    quotes_numbers = any(map(cells.is_number, first_line.split('"')[3::2]))
    are_distinct = len({row[0] for row in rows}) == len(rows)
    if first_line.startswith('"') and are_distinct and not quotes_numbers:
        return ("", *headings)
    is_counted = all(row[0] == str(number) for number, row in enumerate(rows, 1))
    if is_counted or any(cells.is_number(row[-1]) for row in rows):
        raise InputError(
            f"Each row of {file_name} has one cell more than there are headings. "
            "Give every column a heading, or leave out the row names."
        )
    return headings


def _heads_traces(row: list[str], width: int) -> bool:
    return len(row) == width > 1 and names_time(row[0].strip())


def _is_units(row: list[str]) -> bool:
    filled = [cell.strip() for cell in row if cell.strip() not in ("", "NA", "na")]
    units = [cell for cell in filled if not cell.strip("-:") or cell[0] in "([" or known_unit(cell)]
    return not any(map(cells.is_number, filled)) and 2 * len(units) > len(filled)


def _headings_of(row: list[str]) -> tuple[str, ...]:
    first = re.sub(r"^\s*[#%]+\s*(?=\S)", "", row[0])
    return tuple(map(cells.unprotect, [first, *row[1:]]))


def _choose_decimal(
    file_name: str, rows: list[list[str]], data: bytes, start: int, delimiter: str | None
) -> str:
    for line in islice(_lines_with_commas(data, start, delimiter), _HEAD_LINES):
        rows += [row for _, row in split_rows(line, delimiter)]
    numbers = {cell.strip() for row in rows for cell in row if cells.is_number(cell)}
    readings = {
        cell: (cells.number(cell, "point"), cells.number(cell, "comma")) for cell in numbers
    }
    points = sum(comma is None for _, comma in readings.values())
    commas = sum(point is None for point, _ in readings.values())
    if points or commas:
        return "comma" if commas > points else "point"
    doubtful = sorted(cell for cell, (point, comma) in readings.items() if point != comma)
    whole = [abs(point or 0) for point, comma in readings.values() if point == comma]
    if not any("," in cell for cell in doubtful) and not (
        # Where semicolons part the cells, "2.500" among whole numbers may be 2500.
        delimiter == ";" and doubtful and whole and max(whole) < 1000
    ):
        return "point"
    point, comma = readings[doubtful[0]]
    raise Question(
        f"In {file_name}, is {doubtful[0]} the number {point:g} or {comma:g}?",
        "decimal",
        {"point": f"{point:g}: decimal points", "comma": f"{comma:g}: decimal commas"},
    )


def _lines_with_commas(data: bytes, start: int, delimiter: str | None) -> Iterator[str]:
    """Lines in which a number may hold a comma. The first can come long after the head."""
    comma = re.compile(rb'"[^",\n]*\d,\d' if delimiter == "," else rb",\d")
    start = data.find(b'"' if delimiter == "," else b",", start)  # far quicker than the pattern
    while start >= 0 and (found := comma.search(data, start)):
        start = data.find(b"\n", found.end())
        line_start = data.rfind(b"\n", 0, found.start()) + 1
        yield files.to_text(data[line_start : min(start, line_start + LONGEST_LINE)])
