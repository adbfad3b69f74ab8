"""What only the emulator can do, and what only it and the packet simulator can."""

from collections.abc import Iterable, Iterator

from dc_gym.errors import InputError
from dc_gym.host.congestion import KERNELS_OWN
from dc_gym.scenario.kinds import built_in_kinds
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator.core import congestion

MODELLED_CONTROLS = tuple(name for name in congestion.NAMES if name in KERNELS_OWN)
_FAIR_CONTROLS = *MODELLED_CONTROLS, "swift", "dcqcn", "hpcc", "none"  # they aim at equal shares
_FAULTS = ("link_down", "slow_link", "start_late")


def refuse_unmodelled(scenario: Scenario) -> None:
    """Raise InputError, by name, for whatever only the emulator can do."""
    for field, name, other_fix in _unmodelled(scenario):
        fix = "use the mininet back end, or " * (scenario.hardware == "emulator") + other_fix
        raise InputError(f"{field}: the simulator does not model {name}; {fix}")


def _unmodelled(scenario: Scenario) -> Iterator[tuple[str, str, str]]:
    for field, name in scenario.congestion_controls.items():
        if name in KERNELS_OWN and name not in MODELLED_CONTROLS:
            yield field, name, _one_of(MODELLED_CONTROLS)
    for index, job in enumerate(scenario.jobs):
        if job.simulated_by is None:
            modelled = (name for name, kind in built_in_kinds().items() if kind.simulated_by)
            yield f"jobs[{index}].kind", job.kind, _one_of(modelled)
    for index, fault in enumerate(scenario.faults):
        if fault.kind not in _FAULTS:
            yield f"faults[{index}].kind", fault.kind, _one_of(_FAULTS)
    for index, job in enumerate(scenario.jobs):
        for field, name, fix in job.unmodelled():
            yield f"jobs[{index}].{field}", name, fix


def refuse_for_flow_engine(scenario: Scenario) -> None:
    for field, name in _needing_packets(scenario):
        raise InputError(f"{field}: the flow engine does not model {name}; use the sim back end")


def _needing_packets(scenario: Scenario) -> Iterator[tuple[str, str]]:
    if scenario.hardware != "datacenter":
        yield "hardware", "the losses of a network slow enough to emulate"
    if scenario.roce and not scenario.roce.pfc:
        yield "roce.pfc", "losses"
    if scenario.window_limit_bytes:
        yield "window_limit", "windows"
    if scenario.congestion_control.partition(":")[0] not in _FAIR_CONTROLS:
        yield "congestion_control", "policies for connections"
    for index, job in enumerate(scenario.jobs):
        if job.studies_in_tcp and not scenario.roce:
            yield f"jobs[{index}].kind", job.studies_in_tcp


def _one_of(names: Iterable[str]) -> str:
    return f"one of {', '.join(names)}"
