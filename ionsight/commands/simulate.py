from pathlib import Path

import click

from ionsight import options
from ionsight.options.channels import channel_model, current
from ionsight.options.files import file_options
from ionsight.printing import print_notes


@click.command()
@click.argument("protocol")
@channel_model
@current
@options.set_values
@click.option("--dt", default=0.1, show_default=True, metavar="MS", help="Sampling interval.")
@options.output
@file_options
def simulate(
    protocol: str,
    model: str,
    current: str | None,
    values: dict[str, float],
    dt: float,
    output: Path,
    answers: dict[str, str],
) -> None:
    """Write a channel's current and states under a protocol, as CSV.

    The cell starts in steady state at the holding voltage. The current is in the model's unit.
    """
    from backend.clamp import simulation
    from backend.models.channels import load_channel
    from backend.protocols.formats import load_protocol
    from backend.protocols.timeline import play
    from backend.tables import write_csv
    from ionsight.api.channels import channel_choice

    timeline = play(load_protocol(protocol, answers))
    channel = load_channel(channel_choice(model, current=current, values=values))
    write_csv(output, simulation.simulate(channel, timeline, dt).columns())
    click.echo(f"Wrote {channel.current} in {channel.current_unit} to {output}.", err=True)
    print_notes([*timeline.warnings, *channel.notes])
