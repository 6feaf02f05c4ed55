"""A finished fit and what follows from it: traces, curves, a model file, a table and a prior."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from backend import files
from backend.errors import InputError
from backend.fitting.cells import cell_requests, with_constants
from backend.fitting.curves import Curves, channel_curves
from backend.fitting.requests import CellFit, CellRequest, Failure, FitRequest, Fits
from backend.fitting.trace import Trace
from backend.models.channels import Channel, load_channel
from backend.models.choice import ChannelChoice, LogNormal
from backend.models.priors import log_sd
from backend.records import Array

_NARROWEST_PRIOR = 0.1  # in ln: the next cell will differ by more than one fit's own error


@dataclass(frozen=True, repr=False)
class Fit:
    """One cell's fit. Currents are in `unit`, the model's own."""

    outcome: CellFit
    request: CellRequest = field(compare=False)

    def __repr__(self) -> str:
        return f"Fit({self.name!r}, rmse={self.rmse:.4g} {self.unit})"

    @property
    def name(self) -> str:
        return self.outcome.name

    @property
    def unit(self) -> str:
        return self.outcome.unit

    @property
    def parameters(self) -> dict[str, float]:
        return self.outcome.estimate.parameters

    @property
    def intervals(self) -> dict[str, tuple[float, float] | None]:
        """95% intervals; None where the recording does not determine the parameter."""
        return self.outcome.estimate.intervals

    @property
    def undetermined(self) -> tuple[str, ...]:
        return self.outcome.estimate.undetermined

    @property
    def rmse(self) -> float:
        return self.outcome.fitted.rmse

    @property
    def predicted_rmse(self) -> float | None:
        return self.outcome.predicted.rmse if self.outcome.predicted else None

    @property
    def notes(self) -> tuple[str, ...]:
        return self.outcome.notes

    @property
    def seconds(self) -> float:
        return self.outcome.seconds

    @cached_property
    def channel(self) -> Channel:
        """With the fitted cell as its reference cell."""
        return with_constants(self.request.settings, self.outcome.constants)

    def trace(self, predicted: bool = False) -> dict[str, Array]:
        """Columns for every sample of the fitted recording, or of the predicted one.

        `time_ms` runs on through the sweeps. `current` is less any leak. `residual` is NaN at the
        blanked samples.
        """
        take = self.request.predicted if predicted else self.request.fitted
        if take is None:
            raise InputError("This fit was given no second recording to predict.")
        trace = Trace(take, self.request.settings, self.outcome.fitted.leak)
        model = trace.sampling().simulate(self.channel, self.outcome.estimate.values)
        return {
            "time_ms": trace.times_ms.round(9),
            "voltage_mV": trace.voltages_mV,
            "current": trace.current,
            "model": model,
            "residual": np.where(trace.kept, trace.current - model, np.nan),
        }

    def curves(self) -> Curves:
        return channel_curves(self.channel)

    def model_file(self, suffix: str) -> bytes:
        """The fitted model, as ".mmt" or ".cellml"."""
        from backend.fitting.export import model_file

        description = (
            f"Fitted by ionsight to {self.name} (protocol {self.request.fitted.protocol.name}), "
            f"with an RMSE of {self.rmse:.4g} {self.unit}."
        )
        if self.undetermined:
            description += f" The recording does not determine {', '.join(self.undetermined)}."
        return model_file(self.channel, suffix, description)

    def save_model(self, path: str | os.PathLike[str]) -> None:
        files.write_bytes(path, self.model_file(Path(path).suffix))

    def summary(self) -> dict[str, Any]:
        """Plain values, fit for JSON."""
        outcome, estimate, leak = self.outcome, self.outcome.estimate, self.outcome.fitted.leak
        return {
            "name": self.name,
            "protocol": self.request.fitted.protocol.name,
            "parameters": self.parameters,
            "intervals": self.intervals,
            "undetermined": self.undetermined,
            "rmse": self.rmse,
            "unit": self.unit,
            "explained": outcome.fitted.explained,
            "predicted_rmse": self.predicted_rmse,
            "reversal_mV": outcome.reversal_mV,
            "leak": leak and {"conductance": leak.conductance, "reversal_mV": leak.reversal_mV},
            "starts": estimate.starts,
            "starts_agreeing": estimate.agreeing,
            "converged": estimate.converged,
            "notes": self.notes,
            "seconds": self.seconds,
        }


def finished(request: FitRequest, fits: Fits) -> list[Fit | Failure | None]:
    pairs = zip(fits.cells, cell_requests(request), strict=True)
    return [Fit(cell, own) if isinstance(cell, CellFit) else cell for cell, own in pairs]


def fit_table(fits: Sequence[Fit | Failure]) -> dict[str, list[Any]]:
    """Columns with a row for each cell. An undetermined parameter's interval is empty."""
    rows = [_row(fit) for fit in fits]
    headings = dict.fromkeys(heading for row in sorted(rows, key=len)[::-1] for heading in row)
    return {heading: [row.get(heading) for row in rows] for heading in headings}


def _row(fit: Fit | Failure) -> dict[str, Any]:
    if isinstance(fit, Failure):
        return {"cell": fit.name, "status": fit.reason}
    outcome, leak = fit.outcome, fit.outcome.fitted.leak
    optional = {
        "predicted_rmse": fit.predicted_rmse,
        "reversal_mV": outcome.reversal_mV,
        "leak_conductance": leak and leak.conductance,
        "leak_reversal_mV": leak and leak.reversal_mV,
    }
    row: dict[str, Any] = {"cell": fit.name, "status": "fitted", **fit.parameters}
    row |= {"rmse": fit.rmse, "explained": outcome.fitted.explained}
    row |= {heading: value for heading, value in optional.items() if value is not None}
    row["undetermined"] = " ".join(fit.undetermined)
    for name, interval in fit.intervals.items():
        row[f"{name}_low"], row[f"{name}_high"] = interval or (None, None)
    return row


def prior_from(fits: Fit | Sequence[Fit | Failure]) -> ChannelChoice:
    """The channel with a log-normal prior around these fits, for the next design.

    A parameter's SD is its scatter between the cells or its error in one, whichever is larger.
    One that no cell determines keeps its earlier SD. It moves all the same, since the other
    values fit the recording only together with it.
    """
    usable = [fit for fit in ([fits] if isinstance(fits, Fit) else fits) if isinstance(fit, Fit)]
    if not usable:
        raise InputError("There is no finished fit to make a prior from.")
    channel = load_channel(usable[0].request.settings.channel)
    if any((f.channel.name, f.channel.varied) != (channel.name, channel.varied) for f in usable):
        raise InputError("A prior needs fits of one model, with the same parameters.")
    values = channel.choice.values | {
        name: float(np.mean([fit.channel.constants[name] for fit in usable]))
        for name in usable[0].outcome.constants
        if name not in channel.varied
    }
    prior = dict(channel.choice.prior)
    for index, (name, earlier) in enumerate(channel.prior().items()):
        determining = [fit for fit in usable if name not in fit.undetermined]
        estimates = [fit.outcome.estimate for fit in determining or usable]
        fitted = np.array([estimate.values[index] for estimate in estimates])
        logs = np.log(np.abs(fitted))
        own = np.sqrt(np.mean([estimate.covariance[index, index] for estimate in estimates]))
        between = logs.std(ddof=1) if len(logs) > 1 else 0.0
        sd = max(between, own, min(_NARROWEST_PRIOR, log_sd(earlier)))
        if not determining:
            sd = log_sd(earlier)
        values[name] = float(f"{np.sign(fitted[0]) * np.exp(logs.mean()):.5g}")
        prior[name] = LogNormal(values[name], float(f"{min(sd, 10):.3g}"))
    return replace(channel.choice, values=values, prior=prior)
