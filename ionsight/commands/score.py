import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from ionsight import options
from ionsight.reading import file_options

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
@options.channel_model
@options.current
@options.vary
@options.set_values
@options.prior
@click.option("--samples", type=int, help="Cells from the prior.  [default: 768; paper 10,000]")
@options.seed
@click.option("--modes", default=3, show_default=True, help="paper: POD modes.")
@click.option("-k", "--neighbours", "k", default=5, show_default=True, help="paper: neighbours.")
@click.option(
    "--transform",
    type=click.Choice(["rank", "power"]),
    default="rank",
    show_default=True,
    help="paper: how scores are made normal.",
)
@click.option("--noise", "sd", type=float, help="precision: noise SD, in the current's unit.")
@click.option("--rate", default=10.0, show_default=True, help="precision: sampling rate, kHz.")
@click.option("--blank", type=float, metavar="MS", help="precision: time dropped after each jump.")
@click.option(
    "--correlation", default=0.0, metavar="MS", help="precision: the noise's correlation time."
)
@click.option("--leak", is_flag=True, help="precision: a leak must be fitted too.")
@click.option("--eta", default=1.0, show_default=True, help="The weight of S2 in S3.")
@click.option("--time-points", default=0, metavar="N", help="Add the EEV at N times.")
@options.workers
@options.broker
@options.as_json
@file_options
def score(
    protocols: tuple[str, ...],
    vary: str | None,
    values: tuple[str, ...],
    prior: tuple[str, ...],
    sd: float | None,
    rate: float,
    blank: float | None,
    correlation: float,
    leak: bool,
    as_json: bool,
    answers: dict[str, str],
    **passed_on: Any,
) -> None:
    """Score how much protocols reveal about a channel's parameters.

    PROTOCOL is a library name (pr1 to pr7, staircase) or a file.
    """
    from backend.information.scores import Noise
    from backend.protocols.formats import load_protocol
    from backend.records import to_plain
    from ionsight.api import channels
    from ionsight.progress import progress_bar

    with progress_bar("Scoring") as on_progress:
        scores = channels.score(
            [load_protocol(protocol, answers) for protocol in protocols],
            vary=options.names(vary),
            values=options.assignments(values),
            prior=options.priors(prior),
            noise=Noise(sd, rate, blank, correlation, leak),
            on_progress=on_progress,
            **passed_on,
        )
    if as_json:
        options.print_json(to_plain(scores))
    else:
        for scored in scores:
            _print_parameters(scored)
        _print_criteria(scores)
    options.print_notes(f"{s.name}: {note}" for s in scores for note in s.notes)


def _with_error(value: float | None, error: float | None) -> str:
    return "no information" if value is None else f"{value:.3g} ± {error:.1g}"


def _relative(eev: float | None) -> str:
    return "" if eev is None else f"{100 * math.sqrt(eev):.3g}%"


def _print_parameters(s: "Score") -> None:
    options.print_table(
        f"{s.name}: {s.duration_ms / 1000:g} s, {s.method}, {s.samples:,} cells",
        ["Parameter", "MI (nat)", "EEV", "√EEV"],
        [
            [name, f"{mi:.3f} ± {error:.3f}", _with_error(eev, eev_error), _relative(eev)]
            for name, mi, error, eev, eev_error in zip(
                s.parameters, s.mi, s.mi_error, s.eev, s.eev_error, strict=True
            )
        ],
    )
    if course := s.time_course:
        options.print_table(
            "√EEV against time",
            ["ms", *s.parameters],
            [
                [f"{time:.6g}", *(_relative(eev) or "–" for eev in row)]
                for time, row in zip(course.times_ms, course.eev, strict=True)
            ],
        )


def _print_criteria(scores: Sequence["Score"]) -> None:
    options.print_table(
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
