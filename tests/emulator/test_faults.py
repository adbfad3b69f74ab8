"""Faults in ordinary scenarios, and what their post-mortems make of them."""

import pytest

import dc_gym
from dc_gym.runs.episode import play
from tests.helpers import ROOT, boosting, star, transfer

emulator = pytest.mark.emulator
LINK = ["h0", "s0"]


def run(job, *faults, **settings):
    with dc_gym.DataCenterEnv(star(job, faults=list(faults), **settings)) as env:
        return play(env, dc_gym.load_agent("tcp", env), 0).summary["jobs"][0]


@emulator
@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "pause", "host": "h0", "for": "1s"},
        {"kind": "start_late", "host": "h0", "by": "1s"},
        {"kind": "link_down", "link": LINK, "for": "1s"},
        {"kind": "slow_link", "link": LINK, "rate": "100kbit", "for": "1s"},
    ],
)
@pytest.mark.parametrize("job", [transfer(), boosting()], ids=["transfer", "lightgbm"])
@pytest.mark.unhurried
def test_a_passing_fault_only_delays_a_job(job, fault):
    result = run(job, fault)
    assert result["status"] == "finished"
    assert result["seconds"] > 1
    assert "post_mortem" not in result


@emulator
@pytest.mark.parametrize(
    ("fault", "status", "cause", "words"),
    [
        (
            {"kind": "kill", "host": "h1", "round": 2},
            "failed",
            "worker_crash",
            "h1: killed by SIGKILL",
        ),
        ({"kind": "pause", "host": "h1", "round": 2}, "timed_out", "timeout", "h1: was stopped"),
        (
            {"kind": "link_down", "link": LINK, "round": 2},
            "timed_out",
            "peer_unreachable",
            "s0->h0",
        ),
        ({"kind": "break_library", "host": "h1"}, "failed", "native_library", "file too short"),
    ],
)
@pytest.mark.parametrize("kind", ["lightgbm", "xgboost"])
@pytest.mark.unhurried
def test_a_lasting_fault_is_found_out(kind, fault, status, cause, words):
    result = run(boosting(kind, rounds=50), fault, time_limit="2500ms", rate="10Mbit")
    assert (result["status"], result["post_mortem"]["cause"]) == (status, cause)
    assert words in result["post_mortem"]["first_cause"]
    assert len(result["round_seconds"]) >= fault.get("round", 0)


@emulator
@pytest.mark.unhurried
def test_an_unrecognised_error_is_quoted_and_not_blamed_on_the_refusals_after_it():
    job = boosting(params={"objective": "poisson"}, driver={"host": "h3", "task_attempts": 2})
    result = run(job)
    assert "Connection refused" in result["error"]
    assert result["post_mortem"]["cause"] == "unknown"
    assert "negative" in result["post_mortem"]["first_cause"]


@emulator
@pytest.mark.unhurried
def test_an_impaired_link_is_whole_again_after_a_reset():
    scenario = star(transfer(), faults=[{"kind": "link_down", "link": LINK}], time_limit="300ms")
    with dc_gym.DataCenterEnv(scenario) as env:
        agent = dc_gym.load_agent("tcp", env)
        assert play(env, agent, 0).summary["jobs"][0]["progress"] == 0
        env.override({"faults": [], "time_limit": "20s"})
        assert play(env, agent, 0).summary["jobs"][0]["status"] == "finished"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"kind": "kil", "host": "h0"}, r"faults\[0\].kind: .*did you mean 'kill'"),
        ({"kind": "kill", "host": "h9"}, r"faults\[0\].host: unknown host"),
        ({"kind": "kill", "host": "h3"}, "has no worker on h3"),
        ({"kind": "kill", "host": "h0"}, r"faults\[0\].job: is missing; add one of model, copy"),
        ({"kind": "kill", "host": "h0", "job": "modle"}, "did you mean 'model'"),
        ({"kind": "kill", "host": "h0", "round": 2, "job": "model"}, "below the 2 rounds"),
        ({"kind": "kill", "host": "h0", "round": 1, "at": "1s"}, "remove one"),
        ({"kind": "kill", "host": "h0", "job": "copy", "at": "99s"}, "before the time limit"),
        ({"kind": "take_port", "host": "h0", "job": "copy"}, "name a lightgbm job"),
        ({"kind": "link_down", "link": ["h0", "h1"]}, "has no link to 'h1'; use one of s0"),
    ],
)
def test_a_fault_that_cannot_strike_is_refused(fault, words):
    with pytest.raises(dc_gym.InputError, match=words):
        dc_gym.load_scenario(star(boosting(name="model"), transfer(name="copy"), faults=[fault]))


@emulator
@pytest.mark.unhurried
def test_the_first_error_to_be_raised_is_the_jobs_whichever_is_read_first(tmp_path):
    job = run({"kind": f"{ROOT}/tests/emulator/two_errors.py:TwoErrors", "folder": str(tmp_path)})
    assert job["error"] == "cause on h0: the cause"
