"""Turn the plain options of a command or a call into a study or a request."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from backend.cells.model import cell_model
from backend.cells.planning import complete, default_spread, plain_pacing
from backend.cells.scale_tables import scale_factors
from backend.cells.study import PopulationRequest, Study
from backend.errors import InputError
from backend.models.choice import Distribution, LogNormal
from backend.records import Array
from backend.tables import Table


def under_drug(study: Study, block: Mapping[str, float] | None) -> Study:
    """The study with these fractions blocked from the start, and so in every experiment."""
    if not block:
        return study
    whole = complete(study)
    experiments = tuple(
        replace(found, block={**found.block, **block}) if found.start is None else found
        for found in whole.experiments or ()
    )
    return replace(study, experiments=experiments, outputs=whole.outputs)


def population_request(
    study: Study,
    *,
    cells: int | None = None,
    seed: int = 0,
    scales: Table | Array | None = None,
    vary: Sequence[str] | Mapping[str, Distribution] | None = None,
    sd: float | None = None,
    beats: int | None = None,
    bcl_ms: float | None = None,
    block: Mapping[str, float] | None = None,
) -> PopulationRequest:
    if scales is not None and (cells is not None or sd is not None):
        raise InputError("Give either scale factors, or a number of cells and a spread; not both.")
    if isinstance(scales, Table):
        names = None if vary is None else list(vary)
        vary, scales = scale_factors(scales, cell_model(study.cell), names)
    if not isinstance(vary, Mapping):
        spread = default_spread(study.cell.source) if sd is None else LogNormal(1.0, sd)
        vary = dict.fromkeys(complete(study).parameters or () if vary is None else vary, spread)
    study = replace(study, parameters=dict(vary))
    if beats is not None or bcl_ms is not None:
        plain = plain_pacing(replace(study, outputs=None), beats, bcl_ms)
        study = replace(plain, outputs=study.outputs or plain.outputs)
    study = complete(under_drug(study, block))
    if scales is not None:
        return PopulationRequest(study, len(scales), scales=scales)
    request = PopulationRequest(study, seed=seed)
    return request if cells is None else replace(request, cells=cells)
