import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from ionsight.options.channels import (
    disturbance_options,
    eta,
    recording_keywords,
    recording_options,
)
from ionsight.printing import percent, print_json, print_notes, print_table, progress_bar

if TYPE_CHECKING:
    from backend.information.scores import Score


@click.command()
@click.argument("protocols", metavar="PROTOCOL...", nargs=-1, required=True)
@click.option(
    "--method",
    type=click.Choice(["paper", "precision"]),
    default="precision",
    show_default=True,
    help="precision: how well a fit to a noisy recording pins each parameter. "
    "paper: what the current's main shapes reveal (Jennings et al. 2024).",
)
@click.option("--samples", type=int, help="Cells from the prior.  [default: 768; paper 10,000]")
@click.option("--modes", default=3, show_default=True, help="paper: POD modes.")
@click.option("-k", "--neighbours", "k", default=5, show_default=True, help="paper: neighbours.")
@click.option(
    "--transform",
    type=click.Choice(["rank", "power"]),
    default="rank",
    show_default=True,
    help="paper: how scores are made normal.",
)
@eta
@click.option("--time-points", default=0, metavar="N", help="Add the EEV at N times.")
@disturbance_options
@recording_options
def score(protocols: tuple[str, ...], as_json: bool, answers: dict[str, str], **given: Any) -> None:
    """Score how much protocols reveal about a channel's parameters.

    PROTOCOL is a library name (pr1 to pr7, staircase) or a file. The options on noise, rate,
    blanking and leak serve the precision method.
    """
    from backend.protocols.formats import load_protocol
    from backend.records import to_plain
    from ionsight.api import channels

    with progress_bar("Scoring") as on_progress:
        scores = channels.score(
            [load_protocol(protocol, answers) for protocol in protocols],
            on_progress=on_progress,
            **recording_keywords(**given),
        )
    if as_json:
        print_json(to_plain(scores))
    else:
        for scored in scores:
            _print_parameters(scored)
        _print_criteria(scores)
    print_notes(f"{s.name}: {note}" for s in scores for note in s.notes)


def _with_error(value: float | None, error: float | None) -> str:
    return "no information" if value is None else f"{value:.3g} ± {error:.1g}"


def _print_parameters(s: "Score") -> None:
    print_table(
        f"{s.name}: {s.duration_ms / 1000:g} s, {s.method}, {s.samples:,} cells",
        ["Parameter", "MI (nat)", "EEV", "√EEV"],
        [
            [name, f"{mi:.3f} ± {error:.3f}", _with_error(eev, eev_error), percent(eev)]
            for name, mi, error, eev, eev_error in zip(
                s.parameters, s.mi, s.mi_error, s.eev, s.eev_error, strict=True
            )
        ],
    )
    if course := s.time_course:
        print_table(
            "√EEV against time",
            ["ms", *s.parameters],
            [
                [f"{time:.6g}", *(percent(eev) for eev in row)]
                for time, row in zip(course.times_ms, course.eev, strict=True)
            ],
        )


def _print_criteria(scores: Sequence["Score"]) -> None:
    print_table(
        "Criteria, best S4 first (↑ higher is better)",
        ["Protocol", "S1 ↑", "S2 ↓", "S3 ↑", "S4 ↓", "Lowest MI ↑"],
        [
            [
                s.name,
                *(f"{value:.3f}" for value in (s.s1, s.s2, s.s3)),
                _with_error(s.s4, s.s4_error),
                f"{s.lowest_mi:.3f}",
            ]
            for s in sorted(scores, key=lambda s: s.s4 or math.inf)
        ],
    )
