import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ionsight
from backend.cells.study import Study
from backend.errors import InputError
from backend.records import from_plain
from backend.regression.cascade import Cascade, Range, meets, paper_ranges, shortage
from backend.regression.linear import most_typical_cell
from backend.regression.resampling import resampling_request
from ionsight.api.regression import dataset
from tasks.direct import run_job
from tasks.kinds.resampling import KIND


def test_the_papers_ranges_leave_one_cell(reference_cells):
    data = reference_cells("tnnp2004")
    stages = Cascade(data).stages(paper_ranges(data))
    assert data.rows[most_typical_cell(data)] == 98
    assert [stage.cells for stage in stages] == [300, 30, 2, 1]
    assert shortage(stages).startswith("Only 1 cell is left")
    assert shortage(stages[:2]) is None
    assert stages[-1].sd_ln is stages[-1].gain is None


def test_more_cells_show_that_three_outputs_fix_sodium_but_not_calcium(reference_cells):
    data = reference_cells("tnnp2004")
    ranges = paper_ranges(data)
    extra = run_job(KIND, resampling_request(data, None, ranges, cells=2_000))
    last = Cascade(data).stages(ranges, extra)[-1]
    sd = dict(zip(data.parameters, last.sd_ln, strict=True))
    assert (sd["GNa"], sd["GCa"]) == pytest.approx((0.017, 0.10), rel=0.25)
    assert last.information == pytest.approx(np.log(100_000 / 123), abs=0.3)


def test_halving_one_parameter_gains_ln_2_for_it_alone(made_up):
    _, stage = Cascade(made_up(lambda x: x, cells=100_000)).stages([Range("V0", 0, 10)])
    assert stage.information == pytest.approx(np.log(2), abs=0.01)
    # The bin that the range cuts in two hides up to 0.05 nat.
    assert np.log(2) - 0.06 < stage.gain[0] <= np.log(2) + 0.01
    assert stage.gain[1:] == pytest.approx(0, abs=0.001)
    assert stage.sd_ln == pytest.approx(0.15 * np.sqrt([1 - 2 / np.pi, 1, 1]), rel=0.02)
    assert stage.median == pytest.approx(np.exp([0.15 * 0.6745, 0, 0]), abs=0.003)


def test_a_small_sample_gains_next_to_nothing_on_unrelated_parameters(made_up):
    data = made_up(lambda x: x[:, :1], cells=300, parameters=30)
    _, stage = Cascade(data).stages([Range("V0", -0.02, 0.02)])
    assert stage.gain[0] > 1
    assert stage.gain[1:].mean() < 0.05


@given(st.lists(st.tuples(st.integers(0, 2), st.floats(-0.4, 0.2), st.floats(0, 0.6)), max_size=4))
def test_the_last_stage_is_a_plain_filter_in_any_order(made_up, picks):
    data = made_up(lambda x: x + x[:, ::-1] ** 2)
    ranges = [Range(f"V{column}", low, low + width) for column, low, width in picks]
    kept = np.ones(data.cells, dtype=bool)
    for column, low, width in picks:
        kept &= (low <= data.values[:, column]) & (data.values[:, column] <= low + width)
    cascade = Cascade(data)
    forwards, backwards = cascade.stages(ranges)[-1], cascade.stages(ranges[::-1])[-1]
    assert forwards.cells == backwards.cells == kept.sum() == len(cascade.survivors(ranges)[0])
    edges = cascade.edges[0]
    counts, _ = np.histogram(data.x[kept, 0].clip(edges[0], edges[-1]), edges)
    assert forwards.shares[0] * forwards.cells == pytest.approx(counts)


def test_a_range_that_no_cell_meets_is_named(made_up):
    cascade = Cascade(made_up(lambda x: x))
    stages = cascade.stages([Range("V0", 0, 1), Range("v1", 5, 6), Range("V2", 0, 1)])
    assert shortage(stages) == "No cell has V1 between 5 and 6 and also meets the ranges before it."
    assert stages[-1].information is None
    assert not stages[-1].shares.any()
    with pytest.raises(InputError, match="Put its lower end first"):
        cascade.stages([Range("V0", 1, 0)])


def test_sampling_an_impossible_range_ends_with_no_cells(made_up):
    extra = run_job(KIND, resampling_request(made_up(lambda x: x), None, [Range("V0", 5, 6)]))
    assert extra.factors.shape == (0, 3)
    assert extra.drawn > 1_000_000


def test_extra_cells_count_only_within_the_ranges_that_they_were_sampled_in(made_up):
    data = made_up(lambda x: x)
    ranges = [Range("V0", 0, 0.1), Range("V1", 0, 0.1)]
    extra, cascade = run_job(KIND, resampling_request(data, None, ranges)), Cascade(data)
    assert [stage.extra for stage in cascade.stages(ranges, extra)] == [0, 0, len(extra.factors)]
    narrower = cascade.stages([ranges[0], Range("V1", 0, 0.05)], extra)[-1]
    assert 0 < narrower.extra < len(extra.factors)
    assert cascade.stages([ranges[0], Range("V1", 0, 0.2)], extra)[-1].extra == 0


def test_simulated_extra_cells_are_a_fair_sample_of_the_ranges():
    def population(cells, seed):
        return ionsight.population("lr1991", cells=cells, seed=seed, beats=1, sd=0.1)

    small = population(200, 0)
    data, large = dataset(small), dataset(population(6_000, 1))
    ranges = paper_ranges(data, ["APD", "Vpeak"], 12)
    request = resampling_request(data, from_plain(small.attrs["study"], Study), ranges, cells=300)
    extra = run_job(KIND, request, workers=2)
    brute_force = large.factors[meets(large.outputs, large.values, ranges)]

    assert meets(data.outputs, extra.values, ranges).all()
    assert extra.simulated < extra.drawn / 5
    assert len(extra.factors) / extra.drawn == pytest.approx(
        len(brute_force) / large.total, rel=0.25
    )
    assert stats.ks_2samp(extra.factors, brute_force).pvalue.min() > 0.001
    rerun = ionsight.population("lr1991", scales=extra.factors[:8], beats=1)
    assert rerun.APD.to_numpy() == pytest.approx(extra.values[:8, 0], abs=0.05)
    assert np.array_equal(run_job(KIND, request, workers=1).factors, extra.factors)
