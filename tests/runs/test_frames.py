"""Run folders, on their way into a data frame."""

import io
import json
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from dc_gym import Counters, DataCenterEnv, InputError, load_agent, load_runs
from dc_gym.bench.statistics import by_task
from dc_gym.cli.run import run
from dc_gym.runs import step_log
from dc_gym.runs.episode import doubts, play
from tests.bench.suites import SCENARIO
from tests.helpers import read_summary, star, transfer, write_scenario


def save(folder, name, agent="tcp", assignments=None):
    scenario = str(write_scenario(folder, SCENARIO).rename(folder / "small.yaml"))
    run(scenario, agent, "sim", episodes=2, assignments=assignments, output=folder / name)
    return folder / name


def test_single_runs_compare_under_their_scenarios_name(tmp_path):
    tcp = save(tmp_path, "one")
    save(tmp_path, "two", "tcp:reno")  # the agent's own override is no other scenario
    frame = load_runs(tmp_path, tcp)
    assert by_task(frame)[["task", "agent", "episodes"]].to_numpy().tolist() == [
        ["small", "tcp", 2],
        ["small", "tcp:reno", 2],
    ]
    episode, row = read_summary(tcp)["episodes"][1], frame.iloc[1]
    first, second = (job["bytes_sent"] / job["seconds"] for job in episode["jobs"])
    assert row["fairness"] == pytest.approx((first + second) ** 2 / (2 * (first**2 + second**2)))
    jobs = row["job_seconds"]
    assert jobs["first"] * jobs["second"] == pytest.approx(episode["score_seconds"] ** 2)


def test_different_scenarios_are_not_compared_as_one(tmp_path):
    save(tmp_path, "one")
    save(tmp_path, "two", "fair_share", ["congestion_control=reno"])
    with pytest.raises(
        InputError, match=r"different scenarios as task 'small'.*congestion_control"
    ):
        load_runs(tmp_path)


def rewrite(folder, **keys):
    (folder / "summary.json").write_text(json.dumps(read_summary(folder) | keys))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "summary.json").unlink(), "no episode finished"),
        (lambda folder: (folder / "summary.json").write_text('{"format": 1, "ep'), "be read"),
        (lambda folder: (folder / "episodes/0001/steps.parquet").unlink(), "half-written"),
        (lambda folder: rewrite(folder, format=2), "2 is newer"),
        (lambda folder: rewrite(folder, episodes=[{"seed": 0}]), "is damaged"),
        (lambda folder: (folder / "benchmark.json").write_text('{"format": 2}'), "2 is newer"),
    ],
)
def test_a_bad_folder_is_refused(tmp_path, damage, message):
    damage(save(tmp_path, "run"))
    with pytest.raises(InputError, match=message):
        load_runs(tmp_path)


def test_a_row_tells_of_time_outs_tails_doubts_and_guards(tmp_path):
    folder = save(tmp_path, "run", assignments=["jobs.second.size=1GB", "time_limit=200ms"])
    episode = read_summary(folder)["episodes"][0] | {"doubts": ["a busy machine"]}
    episode["jobs"][0]["round_seconds"] = list(range(101))
    rewrite(folder, episodes=[episode], headline=False)
    [row] = load_runs(folder).itertuples()
    assert (row.failed, row.doubtful, row.headline) == (True, True, False)
    assert row.round_p99_seconds == pytest.approx(99)
    assert row.job_seconds["second"] == pytest.approx(100 * 0.2)  # it made under 1% of its way


@pytest.mark.parametrize(
    ("counter", "harmless_seconds", "words"),
    [
        ("cpu_saturated_seconds", 0.1, "no core was free for 50%"),
        ("cpu_stolen_seconds", 0.04, "the hypervisor took 50%"),
    ],
)
def test_a_machine_that_is_short_of_cpu_is_a_doubt(counter, harmless_seconds, words):
    idle = Counters.at_start(DataCenterEnv(SCENARIO, "sim").scenario)
    calm, busy = (replace(idle, seconds=1.0, **{counter: each}) for each in (harmless_seconds, 0.5))
    [doubt] = doubts(busy, steps=50)
    assert words in doubt and doubts(calm, steps=50) == []


def test_a_long_episode_keeps_every_step_on_disk_and_its_post_mortem(monkeypatch):
    with DataCenterEnv(star(transfer("100MB"), step="1ms", time_limit="300ms"), "sim") as env:
        whole = play(env, load_agent("tcp", env), seed=0)
        monkeypatch.setattr(step_log, "_BATCH_BYTES", 20_000)
        batched = play(env, load_agent("tcp", env), seed=0)
    tables = [pq.read_table(io.BytesIO(each.steps_parquet)) for each in (batched, whole)]
    assert tables[0].equals(tables[1]) and tables[0].num_rows == 300
    assert batched.steps_parquet != whole.steps_parquet
    assert batched.summary["jobs"][0]["post_mortem"]["cause"] == "timeout"
