from hypothesis import given
from hypothesis import strategies as st

from dc_gym.viz.figures import _ticks


@given(st.floats(0.01, 0.95), st.floats(1.05, 100))
def test_an_axis_of_speed_ups_has_a_scale(low, high):
    ticks = _ticks(low, high)
    assert 1 in ticks and len(ticks) in (2, 3)
