import pytest

from backend.errors import InputError
from backend.tables.typed import typed_number, typed_whole_number


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("1e-3", 0.001),
        ("0.10", 0.1),
        (" −88,4 ", -88.4),
        ("0,125", 0.125),
        ("1.250", 1.25),
        ("1,250.5", 1250.5),
        ("1.250,5", 1250.5),
        ("8 000", 8000),
        (2.26e-5, 2.26e-5),
    ],
)
def test_a_number_is_read_as_people_type_it(typed, value):
    assert typed_number(typed, "Level") == value


@pytest.mark.parametrize(
    ("typed", "sentence"),
    [
        ("8,000", "Level could be 8000 or 8.000"),
        ("", "Level needs a number"),
        (None, "Level needs a number"),
        *((text, "not a number") for text in ("5 ms", "nan", "inf", "1e999", "1_0", "1,2,3", "-")),
    ],
)
def test_anything_else_is_refused(typed, sentence):
    with pytest.raises(InputError, match=sentence):
        typed_number(typed, "Level")


@pytest.mark.parametrize("typed", ["10000", "10,000", "10.000", "10 000", "1e4", "10000.0"])
def test_a_count_may_group_its_thousands(typed):
    assert typed_whole_number(typed, "Cells") == 10_000


def test_a_count_keeps_every_digit_and_takes_no_fraction():
    assert typed_whole_number(str(2**62 + 1), "Seed") == 2**62 + 1
    with pytest.raises(InputError, match="Cells needs a whole number"):
        typed_whole_number("2,5", "Cells")
