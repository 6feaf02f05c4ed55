"""A population of cells, in blocks."""

from backend.cells.bench import Bench
from backend.cells.planning import complete
from backend.cells.population import Block, Rows, join, run_block, split
from backend.cells.study import Population, PopulationRequest, Study
from tasks.kinds import JobKind


def _title(request: PopulationRequest) -> str:
    cells = request.size
    return f"{cells:,} {'cell' if cells == 1 else 'cells'} of {request.study.cell.source.name}"


def _warm_up() -> None:
    Bench(complete(Study()))


KIND = JobKind(
    name="population",
    route="/population",
    request_type=PopulationRequest,
    batch_type=Block,
    part_type=Rows,
    result_type=Population,
    title=_title,
    split=split,
    run=run_block,
    merge=join,
    warm_up=_warm_up,
)
