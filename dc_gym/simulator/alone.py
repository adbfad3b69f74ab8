"""How long each job of a scenario takes with the network to itself."""

from collections.abc import Iterable

from dc_gym.backend import Controls
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator.backend import FlowBackend, SimBackend
from dc_gym.simulator.core.ops import TIMED_OUT
from dc_gym.simulator.refusals import MODELLED_CONTROLS

_STOCK_CONTROLS = *MODELLED_CONTROLS, "dcqcn", "hpcc", "none"
_DRAIN_SECONDS = 10.0  # between two jobs' turns, for the last packets of the first
_BYTES_AT_A_TIME = 1e9  # Ctrl-C waits for the compiled core, and this takes it a tenth of a second
_FLUID_SECONDS_AT_A_TIME = 1.0


def simulated_alone(
    scenario: Scenario, indices: Iterable[int], seed: int, is_fluid: bool = False
) -> dict[int, float]:
    """Seconds by index, on the jobs' own hosts, uncapped and without faults.

    A job is stopped, and left out, if it does not finish within the time limit. All take turns in
    one simulation, in which idle time costs nothing.
    """
    indices, limit_seconds = list(indices), scenario.time_limit_seconds
    turn_seconds, rates_bps = limit_seconds + _DRAIN_SECONDS, scenario.topology.host_rates_bps
    backend, uncapped, found = (FlowBackend if is_fluid else SimBackend)(), Controls(rates_bps), {}
    now = backend.reset(_in_turns(scenario, indices, turn_seconds), seed)
    for turn, index in enumerate(indices):
        most_seconds = 8 * _BYTES_AT_A_TIME / rates_bps[scenario.job_host_indices[index]].sum()
        most_seconds = _FLUID_SECONDS_AT_A_TIME if is_fluid else most_seconds
        start_seconds = turn * turn_seconds
        until_seconds, deadline_seconds = start_seconds, start_seconds + limit_seconds
        while until_seconds < deadline_seconds and not now.jobs[turn].ended:
            until_seconds = min(until_seconds + most_seconds, deadline_seconds)
            now = backend.advance(uncapped, until_seconds - now.seconds)
        if not now.jobs[turn].ended:
            backend.world.tables["jobs"]["status"][turn] = TIMED_OUT
        elif now.jobs[turn].status == "finished" and now.jobs[turn].seconds:
            found[index] = now.jobs[turn].seconds
    return found


def _in_turns(scenario: Scenario, indices: list[int], turn_seconds: float) -> Scenario:
    unpinned = {"congestion_control": None}
    jobs = tuple(
        scenario.jobs[index].model_copy(update={"start_seconds": turn * turn_seconds} | unpinned)
        for turn, index in enumerate(indices)
    )
    fields = {name: getattr(scenario, name) for name in Scenario.model_fields}
    fields |= {"jobs": jobs, "faults": (), "time_limit_seconds": len(jobs) * turn_seconds}
    if scenario.congestion_control not in _STOCK_CONTROLS:  # so no policy sets its own bar
        fields["congestion_control"] = "dcqcn" if scenario.roce else "cubic"
    return Scenario.model_construct(**fields)
