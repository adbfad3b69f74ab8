"""The kinds of job, by the name that a scenario gives: one of ours, or `file.py:Class`."""

import copyreg
import inspect
from functools import cache, lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo

from dc_gym.errors import InputError
from dc_gym.files.plugins import load_callable
from dc_gym.files.shelves import expand_home
from dc_gym.scenario.job import Job
from dc_gym.scenario.model import FieldError, beside_scenario, known_kind

# Each is in dc_gym/workloads/<its name in lower case>/settings.py.
_BUILT_IN = (
    "LightGBM",
    "XGBoost",
    "Transfer",
    "Incast",
    "Matrix",
    "Flows",
    "Collective",
    "Llm",
    "Command",
)


@cache
def built_in_kinds() -> dict[str, type[Job]]:
    return {
        n.lower(): resolve_name(f"dc_gym.workloads.{n.lower()}.settings:{n}") for n in _BUILT_IN
    }


def job_class(kind: str, folder: Path = Path()) -> type[Job]:
    """`folder` is where the path of a user's file starts from."""
    if kind in built_in_kinds():
        return built_in_kinds()[kind]
    file, name = kind.rsplit(":", 1)
    path = folder / expand_home(file)
    return _load_kind(path, name, path.stat().st_mtime_ns if path.is_file() else None)


def default_name(kind: str, index: int) -> str:
    return f"{kind.rpartition(':')[2].lower()}-{index}"


@lru_cache(maxsize=64)
def _load_kind(path: Path, name: str, _version: object) -> type[Job]:
    kind = load_callable(path, name, use="job")
    if not (isinstance(kind, type) and issubclass(kind, Job)):
        raise InputError(f"{path}: {name} is no kind of job; derive it from dc_gym.jobs.Job")
    if inspect.isabstract(kind):
        raise InputError(f"{path}: {name} lacks {min(kind.__abstractmethods__)}(); add it")
    # Another process, such as the sandbox, has to load the file before it can unpickle the job.
    copyreg.pickle(kind, lambda job: (_blank_job, (job.kind,), job.__getstate__()))
    return kind


def _blank_job(kind: str) -> Job:
    return object.__new__(job_class(kind))


def kind_of(raw: Any, folder: Path) -> type[Job]:
    """The class that an unchecked job's settings name."""
    if not _is_users_own(raw):
        return built_in_kinds()[known_kind(built_in_kinds(), raw)]
    try:
        return job_class(str(raw["kind"]), folder)
    except (InputError, OSError) as error:
        raise FieldError(str(error), "kind") from None


def _is_users_own(raw: Any) -> bool:
    return isinstance(raw, dict) and ".py:" in str(raw.get("kind"))


def _validate(raw: Any, info: ValidationInfo) -> Any:
    if _is_users_own(raw):
        raw = raw | {"kind": str(beside_scenario(str(raw["kind"]), info))}
    return kind_of(raw, Path()).model_validate(raw, context=info.context)


AnyJob = Annotated[SerializeAsAny[Job], BeforeValidator(_validate)]
