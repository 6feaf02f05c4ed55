"""Heat maps and tables of `Information`, for voltage protocols and whole cells alike.

Each function takes the experiments' names and their results, which share their parameters.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from dash import html

from backend.information.scores import Information
from components import theme
from components.figures import Figure, Trace, figure, labelled_axis, plain, short_label
from components.help import GLOSSARY, with_help
from components.tables import Cell, Column, data_table, format_error, format_number, format_percent

MI_TITLE = with_help("Mutual information", "MI")
CMI_TITLE = with_help("Confounded pairs (CMI)", "CMI")
EEV_TITLE = with_help("Uncertainty left (EEV)", "EEV")
HOW_TO_READ_MI = "A stronger colour means that more is learnt about that parameter."
HOW_TO_READ_CMI = (
    "A strong cell is a pair that can stand in for each other, so a fit cannot tell them apart."
)
HOW_TO_READ_EEV = (
    "The relative error (√EEV) left on each parameter, ± its sampling error. "
    "Lower is better, and the tint marks the weak spots. Click a heading to sort."
)
HOW_TO_READ_CRITERIA = "Each ± its sampling error; the best of each column is in bold."
NO_INFORMATION = "no information"

_MOST_LABELLED_COLUMNS = 18
_CMI_MAPS_IN_A_ROW = 4


def mi_heat_map(
    names: Sequence[str], results: Sequence[Information], *, highest: float | None = None
) -> Figure:
    """A row for each experiment. Give `highest` to share the scale with another figure."""
    parameters = results[0].parameters
    highest = highest or max(max(result.mi) for result in results) or 1.0
    cells = [
        (row, column, mi, result.mi_error[column], result.saturated[column])
        for row, result in enumerate(results)
        for column, mi in enumerate(result.mi)
    ]
    hover = [
        [
            f"{plain(name)} · {plain(parameter)}<br>MI {mi:.3f} ± {error:.3f} nat"
            + ("<br>At the estimator's ceiling: the truth may be far higher" if saturated else "")
            for parameter, mi, error, saturated in zip(
                parameters, result.mi, result.mi_error, result.saturated, strict=True
            )
        ]
        for name, result in zip(names, results, strict=True)
    ]
    traces = [_heat_map([result.mi for result in results], hover)]
    if len(parameters) <= _MOST_LABELLED_COLUMNS:
        traces.append(
            {
                "type": "scatter",
                "mode": "text",
                "hoverinfo": "skip",
                "x": [column for _, column, *_ in cells],
                "y": [row for row, *_ in cells],
                "text": [f"{'≥' * saturated}{mi:.2f}" for _, _, mi, _, saturated in cells],
                "textfont": {
                    "size": 11,
                    "color": ["#fff" if cell[2] > 0.72 * highest else theme.INK for cell in cells],
                },
            }
        )
    return figure(
        traces,
        csv=[
            ["experiment", "parameter", "mi_nat", "mi_error_nat", "saturated"],
            *([names[row], parameters[column], *rest] for row, column, *rest in cells),
        ],
        xaxis=labelled_axis(parameters) | {"side": "top"},
        yaxis=labelled_axis(names, downwards=True),
        coloraxis=_colour_axis(theme.SEQUENTIAL, highest, "MI (nat)"),
        margin={"l": 8, "r": 8, "t": 24, "b": 6},
        showlegend=False,
    )


def mi_height(experiments: int) -> int:
    return max(110, 34 + 32 * experiments)


def cmi_heat_maps(
    names: Sequence[str],
    results: Sequence[Information],
    *,
    highest: float | None = None,
    in_a_row: int = _CMI_MAPS_IN_A_ROW,
) -> Figure:
    """A triangle of parameter pairs for each experiment, all on one colour scale."""
    parameters = results[0].parameters
    highest = highest or max(max(map(max, result.cmi)) for result in results) or 1.0
    columns = min(len(results), in_a_row)
    rows = math.ceil(len(results) / columns)
    traces, titles = [], []
    axes: dict[str, Any] = {}
    for index, (name, result) in enumerate(zip(names, results, strict=True)):
        suffix = str(index + 1) if index else ""
        traces.append(_cmi_triangle(name, result) | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"})
        small = {"tickfont": {"size": 10}}
        axes[f"xaxis{suffix}"] = labelled_axis(parameters[:-1]) | small
        axes[f"yaxis{suffix}"] = labelled_axis(parameters[1:], downwards=True) | small
        if len(results) > 1:  # in the empty corner above the diagonal
            place = {"xref": f"x{suffix} domain", "yref": f"y{suffix} domain", "x": 1, "y": 1}
            titles.append({"text": f"<b>{short_label(name)}</b>", "xanchor": "right"} | place)
    return figure(
        traces,
        csv=[
            ["experiment", "parameter", "other_parameter", "cmi_nat", "cmi_error_nat"],
            *(
                [name, parameters[j], parameters[i], result.cmi[i][j], result.cmi_error[i][j]]
                for name, result in zip(names, results, strict=True)
                for i in range(len(parameters))
                for j in range(i)
            ),
        ],
        grid={"rows": rows, "columns": columns, "pattern": "independent", "xgap": 0.2, "ygap": 0.2},
        annotations=titles,
        coloraxis=_colour_axis(theme.SEQUENTIAL_WARM, highest, "CMI (nat)"),
        margin={"l": 8, "r": 8, "t": 6, "b": 24},
        **axes,
    )


def cmi_height(experiments: int, parameters: int = 8, in_a_row: int = _CMI_MAPS_IN_A_ROW) -> int:
    return 30 + math.ceil(experiments / in_a_row) * max(180, 20 * parameters)


def relative_error(eev: float | None, eev_error: float | None = None) -> Cell:
    """√EEV as a percentage, with its sampling error."""
    if eev is None:
        return Cell(None, NO_INFORMATION)
    root = math.sqrt(eev)
    error = eev_error / (2 * root) if eev_error is not None and root else None
    text = format_percent(root)
    detail = format_error(100 * error, text) if error else None
    return Cell(root, text, error=error, detail=detail)


def eev_table(
    names: Sequence[str],
    results: Sequence[Information],
    *,
    root: bool = True,
    by_parameter: bool = False,
    heading: str = "Protocol",
) -> html.Div:
    """√EEV as a percentage or, without `root`, EEV itself.

    A row for each experiment; `by_parameter` turns the table, which suits many parameters.
    """
    show: Callable[[float | None, float | None], Cell] = relative_error if root else _estimate
    grid = [list(map(show, result.eev, result.eev_error)) for result in results]
    _shade_by_logarithm([cell for row in grid for cell in row])
    parameters = results[0].parameters
    label = "Square root of EEV" if root else "EEV"
    if by_parameter:
        turned = [[parameter, *cells] for parameter, *cells in zip(parameters, *grid, strict=True)]
        return data_table(["Parameter", *names], turned, label=label)
    worst = _mark_best([show(result.s4, result.s4_error) for result in results], min)
    rows = list(zip(names, worst, *zip(*grid, strict=True), strict=True))
    return data_table([heading, Column("Worst", GLOSSARY["EEV"]), *parameters], rows, label=label)


def criteria_table(
    names: Sequence[str], results: Sequence[Information], *, heading: str = "Protocol"
) -> html.Div:
    """S1–S4 and the lowest MI."""
    criteria = {
        "S1": _mark_best([_estimate(result.s1, result.s1_error) for result in results], max),
        "S2": _mark_best([_estimate(result.s2, result.s2_error) for result in results], min),
        "S3": _mark_best([_estimate(result.s3, result.s3_error) for result in results], max),
        "S4": _mark_best([_estimate(result.s4, result.s4_error) for result in results], min),
        "Lowest MI": _mark_best(
            [_estimate(result.lowest_mi, result.lowest_mi_error) for result in results], max
        ),
    }
    columns = [Column(name, GLOSSARY[name]) for name in criteria]
    rows = list(zip(names, *criteria.values(), strict=True))
    return data_table([heading, *columns], rows, label="Criteria")


def _estimate(value: float | None, error: float | None) -> Cell:
    if value is None:
        return Cell(None, NO_INFORMATION)
    text = format_number(value)
    detail = format_error(error, text if value else format_number(error, 1)) if error else None
    return Cell(value, text, error=error, detail=detail)


def _numbers(cells: Sequence[Cell]) -> list[float]:
    return [cell.value for cell in cells if isinstance(cell.value, float)]


def _mark_best(cells: list[Cell], choose: Callable[[list[float]], float]) -> list[Cell]:
    if len(cells) > 1 and (values := _numbers(cells)):
        best = choose(values)
        for cell in cells:
            cell.best = cell.value == best
    return cells


def _shade_by_logarithm(cells: Sequence[Cell]) -> None:
    positive = [value for value in _numbers(cells) if value > 0] or [1.0]
    lowest = min(positive)
    width = math.log(max(positive) / lowest) or 1.0
    for cell in cells:
        if isinstance(cell.value, float):
            cell.shade = round(math.log(max(cell.value, lowest) / lowest) / width, 3)
        else:
            cell.shade = 1.0


def _cmi_triangle(name: str, result: Information) -> Trace:
    parameters = [plain(parameter) for parameter in result.parameters]
    rows, columns = range(1, len(parameters)), range(len(parameters) - 1)
    values = [[result.cmi[i][j] if j < i else None for j in columns] for i in rows]
    hover = [
        [
            f"{plain(name)} · {parameters[j]} and {parameters[i]}<br>"
            f"CMI {result.cmi[i][j]:.3f} ± {result.cmi_error[i][j]:.3f} nat"
            if j < i
            else ""
            for j in columns
        ]
        for i in rows
    ]
    return _heat_map(values, hover)


def _heat_map(values: Sequence[Sequence[float | None]], hover: list[list[str]]) -> Trace:
    return {
        "type": "heatmap",
        "z": values,
        "text": hover,
        "hovertemplate": "%{text}<extra></extra>",
        "hoverongaps": False,
        "coloraxis": "coloraxis",
        "xgap": 2,
        "ygap": 2,
    }


def _colour_axis(scale: list[Any], highest: float, title: str) -> dict[str, Any]:
    return {"colorscale": scale, "cmin": 0, "cmax": highest, "colorbar": {"title": {"text": title}}}
