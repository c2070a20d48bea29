"""Tests of counting the floating-point operations of a benchmark step."""

import tcnjax
from experiments.bench.cases import BenchmarkCase
from experiments.bench.flops import count_flops


def test_count_flops_includes_every_scan_iteration():
    case = BenchmarkCase(
        tcnjax.RNN(features=5), batch_size=2, length=7, input_features=30, mode="infer"
    )
    cell_multiplications = (30 + 5 + 1) * 5  # The bias is one more row of the cell's matrix.
    readout_multiplications = 5 * 10
    multiplications = case.batch_size * (
        case.length * cell_multiplications + readout_multiplications
    )
    assert count_flops(case) == 2 * multiplications
