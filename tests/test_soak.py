"""A short run of the soak. `make soak` is the long one."""

from soak import soak


def test_twenty_seconds_of_the_soak(traza):
    tally = soak(traza, seconds=20, seed=1)
    assert tally["traces counted"] > 0 and tally["events read"] > 0
