"""The cards that show a drawing's score beside the pinned protocol's, by either method."""

import math
from functools import partial
from typing import Any

from dash import Output, html, no_update

from backend.information.scores import Score
from backend.models.channels import Channel
from components.alerts import error_alert, notices
from components.cards import figure_card, graph_height, table_card
from components.figures import Figure, empty_figure
from components.frame import stat, stat_row
from components.help import GLOSSARY, explain_constant
from components.information import NO_INFORMATION, cmi_heat_maps, mi_heat_map, relative_error
from components.tables import Cell, Column, data_table, format_number

_NAMES = ("Drawn", "Pinned")
_MI_ROW_PIXELS = 18
_MOST_LABELLED_PARAMETERS = 8


class Scorecard:
    """`outputs` take what `show`, `waiting` or `refuse` returns."""

    def __init__(self, name: str) -> None:
        self._summary, self._table, self._maps = (
            f"{name}-{n}" for n in ("summary", "table", "maps")
        )
        self._notes = f"{name}-notes"
        self.outputs = (
            Output(self._summary, "children"),
            Output(self._table, "children"),
            Output(self._maps, "figure"),
            Output(self._maps, "style"),
            Output(self._notes, "children"),
        )

    def layout(self) -> list[Any]:
        return [
            html.Div(self.waiting()[0], id=self._summary, className="designer-summary"),
            table_card(
                self._table,
                "Error on each parameter",
                "√EEV: lower is better, and the tint marks the weak spots.",
            ),
            figure_card(
                self._maps,
                "Information",
                "High MI is good. High CMI is a pair that a fit confuses.",
                height=_maps_height(0),
            ),
            html.Div(id=self._notes, className="designer-summary"),
        ]

    @staticmethod
    def show(channel: Channel, score: Score, pinned: Score | None = None) -> tuple[Any, ...]:
        summary = stat_row([_worst(score), _against(score, pinned)])
        maps = _heat_maps(score, pinned), graph_height(_maps_height(len(score.parameters)))
        return summary, _errors(channel, score, pinned), *maps, notices(score.notes)

    @staticmethod
    def waiting() -> tuple[Any, ...]:
        return (
            stat_row(stat("Worst relative error", "…")),
            None,
            empty_figure("Computing…"),
            no_update,
            None,
        )

    @staticmethod
    def refuse(error: Exception) -> tuple[Any, ...]:
        return error_alert(error), None, empty_figure("No score"), no_update, None


def _worst(score: Score) -> html.Div:
    name = score.parameters[score.eev.index(score.s4)]
    detail = f"S4 {format_number(score.s4, 2)}, on {name} of {score.model}"
    return stat("Worst relative error", relative_error(score.s4).text, detail)


def _against(score: Score, pinned: Score | None) -> html.Div:
    if pinned is None:
        detail = f"S2 {format_number(score.s2)} · S3 {format_number(score.s3)}"
        return stat("Mean MI less mean CMI, S1", f"{format_number(score.s1)} nat", detail)
    detail = f"which leaves {relative_error(pinned.s4).text}"
    change = _change(score.s4, pinned.s4, _chance(score, score.s4_error, pinned.s4_error))
    return stat(f"Against {pinned.name}", change.text, detail)


def _chance(score: Score, *errors: float | None) -> float:
    """The difference in EEV that sampling could make. `precision` shares its cells, so none."""
    return 2 * math.hypot(*filter(None, errors)) if score.method == "paper" else 0.0


def _change(eev: float | None, pinned: float | None, chance: float) -> Cell:
    """The ratio of relative errors, in words."""
    if not eev or not pinned:
        return Cell(None, "same" if eev == pinned else "worse" if pinned else "better")
    ratio = math.sqrt(eev / pinned)
    factor = format_number(max(ratio, 1 / ratio))
    if factor == "1.00":
        return Cell(ratio, "same")
    if abs(eev - pinned) <= chance:
        return Cell(ratio, "within error")
    return Cell(ratio, f"{factor}× {'better' if ratio < 1 else 'worse'}", best=ratio < 1)


def _errors(channel: Channel, score: Score, pinned: Score | None) -> html.Div:
    errors = list(map(relative_error, score.eev, score.eev_error))
    for cell, eev in zip(errors, score.eev, strict=True):
        cell.shade = 1.0 if eev is None else round(math.sqrt(eev / max(filter(None, score.eev))), 2)
    columns: dict[str, list[Any]] = {"√EEV": errors}
    if pinned:
        columns["Pinned"] = list(map(relative_error, pinned.eev))
        chances = map(partial(_chance, score), score.eev_error, pinned.eev_error)
        columns["Change"] = list(map(_change, score.eev, pinned.eev, chances))
    else:
        columns["EEV"] = [
            Cell(eev, format_number(eev) if eev else NO_INFORMATION) for eev in score.eev
        ]
        columns["MI (nat)"] = list(score.mi)
    titles = [Column(title, GLOSSARY.get(title.strip("√").split()[0])) for title in columns]
    names = [Cell(name, name, help=explain_constant(channel, name)) for name in score.parameters]
    rows = list(zip(names, *columns.values(), strict=True))
    return data_table(["Parameter", *titles], rows, label="Error on each parameter")


def _maps_height(parameters: int) -> int:
    return max(190, 80 + 13 * parameters)


def _heat_maps(score: Score, pinned: Score | None) -> Figure:
    """MI above CMI in one figure, since each figure costs the browser time after every edit."""
    scores = [score, pinned] if pinned else [score]
    upper = mi_heat_map(_NAMES[: len(scores)], scores)
    lower = cmi_heat_maps(_NAMES[:1], [score])
    edge = 1 - _MI_ROW_PIXELS * len(scores) / (_maps_height(len(score.parameters)) - 40)
    strip, triangle = upper["layout"], lower["layout"]
    del triangle["grid"]
    triangle["xaxis"]["range"] = strip["xaxis"]["range"]  # so that their columns line up
    triangle["yaxis"]["domain"] = [0, edge - 0.04]
    triangle["coloraxis"]["colorbar"] |= {"y": 0, "yanchor": "bottom", "len": edge - 0.14}
    label = {"text": "MI (nat)", "xref": "paper", "yref": "y2 domain", "x": 1.01, "y": 0.5}
    triangle |= {
        "xaxis2": strip["xaxis"] | {"anchor": "y2"},
        "yaxis2": strip["yaxis"] | {"anchor": "x2", "domain": [edge, 1]},
        "coloraxis2": strip["coloraxis"] | {"showscale": False},
        "annotations": [label | {"xanchor": "left", "font": {"size": 10}}],
        "margin": {"l": 50, "r": 68, "t": 20, "b": 20, "autoexpand": False},
        "showlegend": False,
        "meta": {"csv": [*strip["meta"]["csv"], [], *triangle["meta"]["csv"]]},
    }
    if len(score.parameters) > _MOST_LABELLED_PARAMETERS or max(map(len, score.parameters)) > 4:
        del upper["data"][1:]  # the numbers in the cells
        triangle["xaxis2"]["showticklabels"] = False
        triangle["margin"] |= {"t": 4, "autoexpand": True}
    upper["data"][0]["coloraxis"] = "coloraxis2"
    lower["data"] += [trace | {"xaxis": "x2", "yaxis": "y2"} for trace in upper["data"]]
    return lower
