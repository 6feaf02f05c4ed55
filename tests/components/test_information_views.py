import base64
import json

import numpy as np
import plotly.graph_objects as go
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from backend.information.scores import TimeCourse
from backend.records import to_json
from components import comparison, information
from components.tables import format_error, format_number, format_unit
from tests.components.results import scored

GOOD = scored("good", (1e-4, 4e-4, 1e-6), mi=(4.0, 3.0, 6.0), cmi=0.2, error=4e-5)
POOR = scored("poor", (0.04, 0.01, 0.09), mi=(0.5, 1.0, 0.2), cmi=0.9, error=1e-3)
BLIND = scored("blind", (1e-8, None, 1e-8), mi=(2.0, 0.0, 2.0))


def columns_of(*protocols):
    return [one.score.name for one in protocols], [one.score for one in protocols]


def rows_of(table):
    return json.loads(getattr(table, "data-table"))["rows"]


def every_figure(*protocols):
    names, scores = columns_of(*protocols)
    return [
        information.mi_heat_map(names, scores),
        information.cmi_heat_maps(names, scores),
        comparison.ranking_figure(protocols, root=True),
        comparison.time_course_figure(scores, root=True),
        comparison.traces_figure(protocols),
        comparison.protocol_figure(protocols[0], root=False),
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.0, "0"),
        (-0.0, "0"),
        (10_000, "10,000"),
        (999.7, "1,000"),
        (2.5, "2.50"),
        (-0.01234, "−0.0123"),
        (2.26e-5, "2.26e−5"),
        (None, "–"),
        (float("nan"), "–"),
    ],
)
def test_numbers_are_shown_to_three_figures(value, text):
    assert format_number(value) == text


@pytest.mark.parametrize(
    ("error", "beside", "text"),
    [
        (0.0006, "0.058%", "±0.001"),
        (0.0001, "0.058%", "±0.001"),
        (49.2, "73.0", "±49.2"),
        (0.031, "−0.225", "±0.031"),
        (1234.0, "12,000", "±1,234"),
        (5.2e-7, "2.08e−5", "±0.05e−5"),
    ],
)
def test_an_error_is_shown_to_the_last_digit_of_its_value(error, beside, text):
    assert format_error(error, beside) == text


@given(st.floats(-1e300, 1e300), st.integers(1, 6))
def test_a_shown_number_reads_back_to_its_figures(value, digits):
    text = format_number(value, digits).replace("−", "-").replace(",", "")
    assert float(text) == pytest.approx(value, rel=0.501 * 10 ** (1 - digits), abs=1e-300)


def test_heat_maps_share_one_scale_from_zero_to_the_largest_value():
    mi, cmi, *_ = every_figure(GOOD, POOR)
    assert [mi["layout"]["coloraxis"][end] for end in ("cmin", "cmax")] == [0, 6.0]
    assert [cmi["layout"]["coloraxis"][end] for end in ("cmin", "cmax")] == [0, 0.9]
    assert [trace["coloraxis"] for trace in cmi["data"]] == ["coloraxis", "coloraxis"]
    assert cmi["data"][1]["z"] == [[0.9, None], [0.9, 0.9]]


def test_the_eev_table_shows_the_root_with_its_propagated_error():
    good, blind = rows_of(information.eev_table(*columns_of(GOOD, BLIND)))
    worst = good[1]
    assert (worst["text"], worst["detail"], worst["best"]) == ("2.0%", "±0.1", True)
    assert worst["error"] == pytest.approx(4e-5 / (2 * 0.02))
    assert (blind[1]["value"], blind[3]["text"]) == (None, "no information")


def test_the_turned_eev_table_has_a_row_for_each_parameter():
    rows = rows_of(information.eev_table(*columns_of(GOOD, POOR), root=False, by_parameter=True))
    assert [cell["value"] for cell in rows[2]] == ["P3", 1e-6, 0.09]


def test_each_criterion_marks_its_own_kind_of_best():
    poor, good = rows_of(information.criteria_table(*columns_of(POOR, GOOD)))
    assert all(cell.get("best") for cell in good[1:])
    assert not any(cell.get("best") for cell in poor)


def test_no_information_ranks_last_however_good_the_rest():
    figure = comparison.ranking_figure([BLIND, POOR, GOOD], root=True)
    assert figure["layout"]["yaxis"]["ticktext"] == [
        f"<b>{name}</b> 1.0 s" for name in ("good", "poor", "blind")
    ]
    assert figure["data"][-1]["x"] == pytest.approx([2.0, 30.0, None])


def test_the_verdict_claims_no_lead_that_sampling_error_could_explain():
    twin = scored("twin", (1e-4, 4.5e-4, 1e-6), error=4e-5)
    vague = scored("vague", (0.1, 70.0, 0.1), error=50.0)
    assert comparison.verdict([POOR, twin, vague, GOOD], root=True) == (
        "good does best: its weakest parameter, P2, is left with an error of 2.0%. "
        "Within sampling error of it: twin."
    )
    assert "no information" in comparison.verdict([BLIND], root=True)


def test_a_thinned_sketch_keeps_a_brief_spike():
    sketch = comparison.ranking_figure([GOOD], root=True)["data"][0]
    heights = np.frombuffer(base64.b64decode(sketch["y"]["bdata"]), "<f4")
    assert len(heights) < 700
    assert np.ptp(heights) == pytest.approx(0.68)


def test_the_worst_eev_is_unknown_while_any_parameter_has_no_information():
    late = scored("late", (0.01, 0.04), time_course=((0.25, None), (0.01, 0.04)))
    (trace,) = comparison.time_course_figure([late.score], root=True)["data"]
    assert (trace["x"], trace["y"]) == ([0.5, 1.0], [None, 20.0])


def test_the_error_against_time_is_that_of_the_weakest_parameter():
    eevs, errors = ((0.04, 0.01), (0.0004, 0.01)), ((0.004, 0.1), (0.1, 0.001))
    timed = replace(GOOD.score, time_course=TimeCourse((500.0, 1000.0), (), eevs, (), errors))
    (trace,) = comparison.time_course_figure([timed], root=True)["data"]
    assert trace["y"] == pytest.approx([20, 10])
    assert trace["error_y"]["array"] == pytest.approx([1, 0.5])


@pytest.mark.parametrize(
    ("unit", "text"), [("uS", "µS"), ("uA/uF", "µA/µF"), ("1/mV", "1/mV"), ("unitless", "unitless")]
)
def test_micro_is_shown_as_its_letter(unit, text):
    assert format_unit(unit) == text


def test_a_name_with_markup_stays_text_in_every_figure():
    marked = scored("<i>mine</i>", (0.1, 0.2), time_course=((0.1, 0.2), (0.1, 0.2)))
    for figure in every_figure(marked, marked):
        figure["layout"].pop("meta", None)  # the CSV, which is no HTML
        text = to_json(figure).decode()
        assert "<i>" not in text
        assert "&lt;i&gt;mine" in text


@pytest.mark.parametrize("count", [1, 5])
def test_plotly_accepts_every_key_of_the_plain_figures(count):
    timed = scored("timed", (0.1, 0.2, 0.3), time_course=((0.1, None, 0.3), (0.1, 0.2, 0.3)))
    for figure in every_figure(*[timed, BLIND, GOOD, POOR, GOOD][:count]):
        assert len(go.Figure(figure).data) == len(figure["data"])
