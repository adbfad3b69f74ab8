"""The back ends by name. Each is imported only when it is asked for."""

from pkgutil import resolve_name

from dc_gym.backend import EMULATOR, FLOW_ENGINE, SIMULATOR, Abilities, Backend, abilities_of
from dc_gym.errors import InputError, prefixing, suggest
from dc_gym.scenario.loading import ScenarioTemplate

_CLASSES = {
    EMULATOR.name: "dc_gym.emulator.backend:MininetBackend",
    SIMULATOR.name: "dc_gym.simulator.backend:SimBackend",
    FLOW_ENGINE.name: "dc_gym.simulator.backend:FlowBackend",
}


def make_backend(given: str | Backend) -> tuple[Backend, Abilities]:
    if isinstance(given, str):
        if given not in _CLASSES:
            raise InputError(f"backend: none is called {given!r}; {suggest(given, _CLASSES)}")
        given = resolve_name(_CLASSES[given])()
    if not isinstance(given, Backend):
        fix = "give a name, or an object with check, reset, advance, files and close"
        raise InputError(f"backend: {given!r:.60} is no dc_gym.Backend; {fix}")
    return given, getattr(given, "abilities", abilities_of(type(given).__name__))


def refuse_unfit(template: ScenarioTemplate, backend: Backend) -> None:
    """Raise InputError if any episode could draw something that the back end cannot run."""
    for scenario in template.examples:
        with prefixing(template.source):
            backend.check(scenario)
