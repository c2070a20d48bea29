"""Tests of counting kernel launches and host synchronizations in HLO text."""

from experiments.bench import h100

CONTROL_FLOW_HLO = """
%body (p: f32[]) -> f32[] {
  %p = f32[] parameter(0)
  %a = (f32[], f32[]) fusion(%p), kind=kLoop, calls=%fused
  %b = f32[] get-tuple-element(%a), index=0
  ROOT %c = f32[] copy(%b)
}

%short (q: f32[]) -> f32[] {
  ROOT %q = f32[] parameter(0)
}

ENTRY %main (x: f32[]) -> f32[] {
  %x = f32[] parameter(0)
  %w = f32[] while(%x), condition=%short, body=%body, backend_config={"known_trip_count":{"n":"7"}}
  %v = f32[] while(%w), condition=%short, body=%body
  ROOT %s = f32[] conditional(%x, %v, %v), branch_computations={%short, %body}
}
"""


def test_count_events_multiplies_by_trip_count_and_counts_dynamic_control_flow():
    # `%body` has 2 launches. It runs 7 times in `%w`, and counts once each in `%v` and `%s`.
    expected = {"launches": 7 * 2 + 2 + 2, "synchronizations": 2}
    assert h100.count_events(CONTROL_FLOW_HLO) == expected
