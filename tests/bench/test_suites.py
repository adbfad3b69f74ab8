"""Suite files, the order of episodes, and what a folder accepts on resuming."""

import json
import shutil
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest

from dc_gym import InputError, load_runs
from dc_gym.bench import tables
from dc_gym.bench.folder import open_benchmark
from dc_gym.bench.locks import machine_lock
from dc_gym.bench.plan import Choices, make_plan
from dc_gym.bench.schedule import interleave, play_turns
from dc_gym.bench.statistics import by_task, leaderboard
from dc_gym.bench.trial import _try_loading, try_loading
from tests.bench.suites import AGENT, SCENARIO, write_suite
from tests.helpers import star


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def try_loading_here(plan):
    return _try_loading(plan, nullcontext)  # `try_loading` starts a process for users' agents


def play(suite, load=try_loading_here, **choices):
    """Into out/, in this process. Returns how many episodes that took."""
    plan = make_plan(suite, Choices(**choices))
    trial = load(plan)
    with open_benchmark(Path("out"), plan, trial) as folder:
        turns = [t for t in interleave([run for run, _ in trial.ready]) if not folder.has(*t)]
        play_turns(turns, folder, lambda: ThreadPoolExecutor(1), 1, lambda left: None)
    return len(turns)


def test_sweeps_and_shared_rows(tmp_path):
    sweep = {"topology.buffer": ["16kB", "64kB"], "step": ["10ms"]}
    suite = write_suite(
        tmp_path,
        tasks=[{"scenario": "small.yaml", "set": {"time_limit": "4s"}, "sweep": sweep}],
        agents=[{"agent": "static", "sweep": [0.2, 0.4]}],
        episodes=1,
    )
    assert play(suite, more_agents=["both=static:0.2,static:0.4"]) == 10
    assert [
        (run.task.template.to_dict()["topology"]["buffer"], run.task.name)
        for run in make_plan(suite, Choices(only_agents=["tcp"])).runs
    ] == [
        ("16kB", "small topology.buffer=16kB step=10ms"),
        ("64kB", "small topology.buffer=64kB step=10ms"),
    ]
    speed_up = leaderboard(load_runs("out")).set_index("agent")["speed_up"]
    assert speed_up["static:0.2"] < speed_up["static:0.4"]
    assert speed_up["both"] ** 2 == pytest.approx(speed_up["static:0.2"] * speed_up["static:0.4"])


def test_the_bundled_suite_is_interleaved_and_quick_is_part_of_it():
    agents = ["fair_share", "static:0.5", "random", "tcp:bbr"]
    full, quick = (
        [run for run in plan.runs if run.backend == "mininet"]
        for plan in (
            make_plan("default", Choices(only_agents=agents, quick=q)) for q in (False, True)
        )
    )
    assert sum(run.task.headline for run in full) == 5 * 5 and len(full) == 7 * 5
    turns = [(seed, run.task.name, run.entrant.name) for run, seed in interleave(full)]
    blocks = [turns[start : start + 5] for start in range(0, len(turns), 5)]
    assert all(len({turn[:2] for turn in block}) == 1 for block in blocks)
    assert set(Counter(block[0][1:] for block in blocks).values()) == {2}  # who goes first
    assert [(seed, run.task.name, run.entrant.name) for run, seed in interleave(quick)] == turns[
        :10
    ]


def test_more_seeds_or_agents_extend_a_benchmark(tmp_path):
    suite = write_suite(tmp_path, agents=["mine.py"])
    assert play(suite) == 4
    assert play(suite) == 0
    assert play(suite, settings={"episodes": 3}, more_agents=["fair_share"]) == 2 + 3
    assert by_task(load_runs("out"))["episodes"].tolist() == [3, 3, 3]


def test_a_change_is_refused_and_nothing_is_touched(tmp_path):
    suite = write_suite(tmp_path, agents=["mine.py"], episodes=1)
    play(suite)
    before = {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}
    with pytest.raises(InputError, match="task small is not the one"):
        play(suite, overrides={"topology.buffer": "32kB"})
    with pytest.raises(InputError, match="reward goodput is not the one"):
        play(suite, settings={"reward": "goodput"})
    with pytest.raises(InputError, match="a different suite, with small"):
        play("default", tasks=["incast-v1"], only_agents=["tcp"])
    Path("mine.py").write_text(AGENT + "# better")
    with pytest.raises(InputError, match=r"agent mine\.py is not the one"):
        play(suite)
    assert before == {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}
    shutil.rmtree(*Path("out").glob("runs/*/*/mine*"))  # as the message advises
    assert play(suite) == 1


def test_an_agent_edited_midway_stops_the_benchmark(tmp_path):
    suite = write_suite(tmp_path, agents=["mine.py"])
    Path("mine.py").write_text(
        AGENT.replace('"started.txt"', "__file__").replace("print(", 'print("#", ')
    )
    with pytest.raises(InputError, match="changed while the benchmark ran"):
        play(suite)
    assert load_runs("out")["agent"].tolist().count("mine.py") == 1


def test_a_folder_in_use_or_of_other_things_is_refused(tmp_path):
    plan = make_plan(suite := write_suite(tmp_path), Choices())
    trial = try_loading(plan)
    with open_benchmark(Path("out"), plan, trial), pytest.raises(InputError, match="is running"):
        play(suite)
    with pytest.raises(InputError, match="is no benchmark"), open_benchmark(tmp_path, plan, trial):
        pass


def test_an_emulation_waits_for_simulations(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    waiting, running = threading.Event(), threading.Event()

    def emulate():
        with machine_lock("mininet", waiting.set):
            running.set()

    with machine_lock("sim", pytest.fail), machine_lock("sim", pytest.fail):
        threading.Thread(target=emulate).start()
        assert waiting.wait(60) and not running.is_set()
    assert running.wait(60)


def test_traffic_without_a_score_still_gets_tables(tmp_path):
    Path("flows.csv").write_text("src,dst\nh0,h1\nh2,h1\n")
    scenario = star({"kind": "matrix", "path": "flows.csv"}, time_limit="200ms")
    suite = write_suite(tmp_path, scenario, agents=["mine.py:raise"])
    play(suite)
    frame = load_runs("out")
    assert frame["failed"].tolist() == [False, False, False, True]
    assert leaderboard(frame)["speed_up"].isna().all()
    [table] = tables.tabulate(by_task(frame), tables.HEALTH, "")
    assert 25 < float(table.rows[0][table.header.index("goodput (Mbit/s)")]) < 50
    Path("flows.csv").write_text("src,dst\nh0,h1\n")
    with pytest.raises(InputError, match="task small is not the one"):
        play(suite)


def test_a_suite_saved_on_windows_elsewhere(tmp_path):
    (folder := tmp_path / "study").mkdir()
    (folder / "small.yaml").write_text(json.dumps(SCENARIO))
    (folder / "mine.py").write_text(AGENT)
    text = "tasks:\r\n  - small.yaml\r\n\r\nagents: [mine.py]\r\nbackends: [sim]\r\nepisodes: 1\r\n"
    (folder / "suite.yaml").write_bytes(text.encode("utf-8-sig"))
    assert play("study/suite.yaml") == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"task": []}, "task: unknown key; did you mean 'tasks'"),
        ({"format": 2}, "format: 2 is newer"),
        ({"episodes": 10**6}, "episodes: must be less than or equal to 1000"),
        ({"backends": ["ns3"]}, r"backends\[0\]: must be 'sim', 'mininet' or 'flow'"),
        ({"tasks": ["small.yaml"] * 2}, "'small' appears twice"),
        ({"tasks": ["gone.yaml"]}, "no such scenario file"),
        ({"tasks": [{"scenario": "default", "sweep": {"step": []}}]}, "needs at least 1"),
        ({"tasks": [{"scenario": "default", "sweep": {"step": ["fast"]}}]}, "step=fast: .*step"),
        ({"tasks": [{"scenario": "x", "sweep": dict.fromkeys("abcdefgh", [1] * 50)}]}, "limit"),
        ({"agents": [{"policies": ["a.npz"]}]}, "policies: goes with a name"),
        ({"agents": [{"agent": "random", "name": "tcp"}]}, "two agents are called 'tcp'"),
        ({"agents": ["fair_shar"]}, "cannot load agent fair_shar: .*'fair_share'"),
        ({"agents": ["static:7"]}, "cannot load agent static:7: .*from 0 to 1"),
        ({"agents": ["quits.py"]}, r"cannot load agent quits\.py: .*SystemExit"),
        ({"reward": "none"}, "reward: none is called"),
    ],
)
def test_a_bad_suite_is_refused_before_anything_starts(tmp_path, keys, message):
    Path("quits.py").write_text("raise SystemExit(0)")
    with pytest.raises(InputError, match=message):
        play(write_suite(tmp_path, **keys), try_loading)
    assert not Path("out").exists()
