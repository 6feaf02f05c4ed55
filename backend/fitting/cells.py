"""From a request to a fit for each cell, with its prediction and its cautions."""

import math
import time

import numpy as np
from msgspec.structs import replace

from backend import limits
from backend.errors import InputError
from backend.fitting import ramps
from backend.fitting.alignment import split_into_cells
from backend.fitting.fitter import Estimate, Fitter
from backend.fitting.requests import (
    Agreement,
    CellFit,
    CellRequest,
    Experiment,
    Failure,
    FitRequest,
    FitSettings,
    Take,
)
from backend.fitting.trace import Trace
from backend.models.channels import Channel, load_channel
from backend.protocols.timeline import play

_POORLY_EXPLAINED = 0.8


def cell_requests(request: FitRequest) -> list[CellRequest]:
    """Raises InputError for bad settings, or a recording that does not match its protocol."""
    settings = request.settings
    _check_settings(settings)
    fitted = _takes(request.fitted)
    if not fitted:
        raise InputError("There is no recording to fit.")
    predicted = _takes(request.predicted) if request.predicted else []
    if predicted and len(predicted) != len(fitted):
        raise InputError(
            f"A prediction needs one recording for each fitted cell, in the same order: "
            f"{len(fitted)} to fit, and {len(predicted)} to predict."
        )
    return [
        CellRequest(take, predicted[n] if predicted else None, settings, len(fitted) > 1)
        for n, take in enumerate(fitted)
    ]


def _check_settings(settings: FitSettings) -> None:
    channel = load_channel(settings.channel)
    channel.prior()
    if settings.reversal_mV is not None:
        if not abs(settings.reversal_mV) <= limits.VOLTAGE_MV:
            raise InputError(f"The reversal potential must be within ±{limits.VOLTAGE_MV} mV.")
        if settings.measure_reversal:
            raise InputError("Give the reversal potential or have it measured, not both.")
    if settings.reversal_mV is not None or settings.measure_reversal:
        ramps.reversal_constant(channel, 0.0)
    if settings.blank_ms is not None and not 0 <= settings.blank_ms < math.inf:
        raise InputError(f"The blanking time must be 0 ms or more, not {settings.blank_ms:g}.")
    if settings.capacitance_pF is not None and not 1e-3 <= settings.capacitance_pF <= 1e7:
        raise InputError(
            f"The capacitance must be from 0.001 to 10,000,000 pF, not {settings.capacitance_pF:g}."
        )
    limits.require_seed(settings.seed)


def _takes(experiment: Experiment) -> list[Take]:
    takes, shared = [], experiment.protocol and play(experiment.protocol)
    for recording in experiment.recordings:
        protocol = experiment.protocol or recording.protocol
        if protocol is None:
            raise InputError(
                f"Choose the protocol of {recording.name} (--protocol on the command line). "
                f"{recording.no_protocol}"
            )
        cells = split_into_cells(recording, shared or play(protocol), protocol.name)
        takes += [Take(cell, protocol) for cell in cells]
    return takes


def fit_cell(request: CellRequest) -> CellFit | Failure:
    try:
        return _fit(request)
    except InputError as error:
        if not request.is_one_of_many:
            raise
        return Failure(request.fitted.recording.name, str(error))


def with_constants(settings: FitSettings, constants: dict[str, float]) -> Channel:
    choice = load_channel(settings.channel).choice
    return load_channel(replace(choice, values=choice.values | constants))


def _fit(request: CellRequest) -> CellFit:
    started, settings = time.perf_counter(), request.settings
    trace, channel = Trace(request.fitted, settings), load_channel(settings.channel)
    reversal_mV = settings.reversal_mV
    if settings.measure_reversal:
        on_ramps = trace.ramps, trace.voltages_mV, trace.current
        reversal_mV = ramps.measure_reversal(trace.name, *on_ramps)
    if reversal_mV is not None:
        channel = with_constants(settings, ramps.reversal_constant(channel, reversal_mV))
    fitter = Fitter(channel, trace.sampling())
    trace.require_plausible_size(channel, fitter.simulate(channel.reference_cell))
    errors = trace.leak.errors(trace.voltages_mV) if trace.leak else []
    estimate = fitter.fit(trace.current, settings.seed, shared_errors=errors)
    fitted, predicted = trace.agreement(estimate.rmse), None
    unit = channel.current_unit
    notes = [*channel.notes, *trace.notes(unit), *_cautions(trace.name, estimate, fitted)]

    if request.predicted:
        second = Trace(request.predicted, settings, trace.leak)
        modelled = second.sampling().simulate(channel, estimate.values)
        second.require_plausible_size(channel, modelled)
        residuals = (second.current - modelled)[second.kept]
        predicted = second.agreement(math.sqrt(np.mean(residuals**2)))
        notes += second.notes(unit)
        if trace.leak and second.leak is trace.leak:
            notes.append(f"{second.name} has no leak ramp, so the fitted recording's leak is used.")
    constants = channel.choice.values | estimate.parameters
    seconds = time.perf_counter() - started
    return CellFit(
        trace.name, estimate, constants, unit, reversal_mV, fitted, predicted, tuple(notes), seconds
    )


def _cautions(name: str, estimate: Estimate, agreement: Agreement) -> list[str]:
    cautions = []
    if estimate.undetermined:
        cautions.append(f"{name} does not determine {', '.join(estimate.undetermined)}.")
    if agreement.explained < _POORLY_EXPLAINED:
        cautions.append(
            f"The fit explains only {max(agreement.explained, 0):.0%} of the variance of {name}: "
            "it is mostly noise, or its protocol, sign, leak or reversal potential is wrong."
        )
    elif not estimate.converged:
        cautions.append(f"The fit of {name} was still improving slowly when it stopped.")
    elif estimate.agreeing == 1:
        cautions.append(
            f"Only one of {estimate.starts} starts reached this fit of {name}; "
            "another seed may find a better one."
        )
    return cautions
