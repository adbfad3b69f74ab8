"""The statistics, against values worked out another way."""

import csv
import io
import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from dc_gym.bench.formats import to_csv, to_latex, to_markdown
from dc_gym.bench.statistics import by_task, leaderboard
from dc_gym.bench.tables import HEALTH, LEADERBOARD, Table, notes, tabulate

TCP = np.random.default_rng(0).lognormal(1, 1, 20)  # seeds differ far more than agents do


def episodes(agent, scores, task="a", **columns):
    plain = {"backend": "sim", "policy": "", "headline": True, "drops": 0.0, "roce_control": ""}
    plain |= dict.fromkeys(("failed", "refused", "crashed", "doubtful"), False)
    unmeasured = ("fairness", "round_p99_seconds", "query_p99_seconds", "goodput_bps")
    unmeasured += ("loss", "queueing_delay_seconds")
    own = {"task": task, "agent": agent, "seed": range(len(scores)), "score_seconds": scores}
    jobs = {"job_seconds": [{"job": score} for score in scores]}
    return pd.DataFrame(plain | dict.fromkeys(unmeasured, math.nan) | own | jobs | columns)


def board(*parts):
    return leaderboard(pd.concat(parts, ignore_index=True)).set_index("agent")


def test_one_task_agrees_with_scipy():
    gains = np.random.default_rng(1).normal(0.2, 0.3, 20)
    row = board(episodes("tcp", TCP), episodes("x", TCP / np.exp(gains))).loc["x"]
    interval = stats.t.interval(0.95, 19, gains.mean(), (1 + 1 / 20) * stats.sem(gains))
    assert row["speed_up"] == pytest.approx(stats.gmean(np.exp(gains)))
    assert [row["speed_up_low"], row["speed_up_high"]] == pytest.approx(np.exp(interval))
    assert row["speed_up_iqm"] == pytest.approx(np.exp(stats.trim_mean(gains, 0.25)))
    assert row["probability_of_improvement"] == (gains > 0).mean()


def test_agents_are_ranked_within_their_tier():
    agents = {"far": ("cluster", 8), "tcp": ("host", 1), "good": ("host", 2), "bad": ("host", 0.5)}
    agents |= {"second": ("hinted", 3), "first": ("hinted", 4)}
    rows = board(*(episodes(name, TCP / gain, tier=tier) for name, (tier, gain) in agents.items()))
    assert list(rows.index) == ["good", "tcp", "bad", "first", "second", "far"]
    assert list(rows["rank"]) == [1, 2, 3, 1, 2, 1]
    assert list(rows["best_other"]) == ["tcp", "good", "good", "second", "first", "tcp"]
    assert list(rows["margin"]) == pytest.approx([2, 1 / 2, 1 / 4, 4 / 3, 3 / 4, 8])
    [table] = tabulate(rows.reset_index(), ("tier", "agent"), "Leaderboard")
    assert table.rows[3] == ["hinted", "first"]


def test_tasks_weigh_the_same_and_guards_nothing():
    rows = board(
        *(episodes("tcp", TCP, task, headline=task != "guard") for task in ("a", "b", "guard")),
        episodes("x", TCP / 8, "a"),
        episodes("x", TCP[:3] * 2, "b"),
        episodes("x", TCP / 100, "guard", headline=False),
        episodes("picky", TCP / 50, "a"),
    )
    # The tasks are fixed, so the gap between them does not widen the interval.
    assert list(rows.loc["x", ["speed_up", "speed_up_low", "speed_up_high"]]) == pytest.approx(
        [2] * 3
    )
    assert rows.loc["x", "worst_job_slowdown"] == pytest.approx(2)
    assert list(rows.index) == ["x", "tcp", "picky"] and math.isnan(rows.loc["picky", "speed_up"])


def test_a_penalty_is_no_speed():
    frame = pd.concat(
        [
            episodes("tcp", [6100.0] * 3, failed=True, uncharged_seconds=6.0),
            episodes("fails", [100.0] * 3, failed=True),
            episodes("fails_worse", [12200.0] * 3, failed=True),
            episodes("quick", [2.0] * 3),
            episodes("slow", [9.0] * 3),
        ],
        ignore_index=True,
    )
    rows = board(frame)
    speed_ups = {"quick": 3, "slow": 1, "tcp": 1, "fails": 1, "fails_worse": 0.5}
    assert list(rows.index) == list(speed_ups)
    for column in ("speed_up", "speed_up_high", "speed_up_iqm"):
        assert rows[column].to_dict() == pytest.approx(speed_ups)
    assert list(rows["probability_of_improvement"]) == [1, 1, 0.5, 0.5, 0]
    assert rows["worst_job_slowdown"].isna().all()
    [table] = tabulate(leaderboard(frame), ("agent", "speed-up"), "")
    assert ["fails", "1.00†"] in table.rows and "†" in table.title
    assert "1.00†" in to_latex([table], [])
    assert "divided by its progress" in notes(frame, [])[0]


def test_scores_stand_side_by_side_only_over_the_same_tasks():
    more = episodes("more", TCP), episodes("more", TCP / 100, "easy")
    rows = board(episodes("tcp", TCP), *more, episodes("other", TCP / 100, "easy"))
    assert rows.loc["more", "score_seconds"] == rows.loc["tcp", "score_seconds"]
    assert math.isnan(rows.loc["other", "score_seconds"])
    assert list(rows["missing_tasks"]) == [0, 0, 1]


def test_ties_count_half_and_troubles_are_counted():
    troubles = {"refused": [True, True, False, False], "crashed": [False, False, False, True]}
    rows = board(episodes("tcp", [2.0, 2, 2, 2]), episodes("x", [1.0, 1, 2, 8], **troubles))
    figures = ["probability_of_improvement", "score_seconds", "refusals", "crashes"]
    assert list(rows.loc["x", figures]) == pytest.approx([2.5 / 4, 2, 2, 1])


def test_back_ends_are_compared_on_the_tasks_that_both_ran():
    def ratio(*tasks):
        parts = [
            episodes(agent, TCP / gain, task, backend=backend)
            for backend, task in (("mininet", "a"), *(("sim", task) for task in tasks))
            for agent, gain in (
                ("tcp", 1),
                ("x", 2 if backend == "mininet" else 4 if task == "a" else 9),
            )
        ]
        return board(*parts).query("backend == 'mininet'").loc["x", "emulated_over_simulated"]

    assert [ratio("a"), ratio("a", "b")] == pytest.approx([0.5, 0.5])


def test_back_ends_are_compared_only_on_the_same_seeds():
    emulated = (episodes(a, [s], backend="mininet") for a, s in (("tcp", 4.0), ("x", 2.0)))
    rows = board(episodes("tcp", [4.0, 4, 4]), episodes("x", [2.0, 8, 8]), *emulated)
    assert rows.query("backend == 'mininet'").loc["x", "emulated_over_simulated"] == 1


def test_tasks_that_share_a_seeds_luck_are_no_more_evidence_than_one():
    def interval(tasks):
        scores = {"tcp": [1.0, 1, 1], "x": [0.7, 0.8, 0.9]}
        rows = board(*(episodes(a, s, task) for task in tasks for a, s in scores.items()))
        return list(rows.loc["x", ["speed_up_low", "speed_up_high"]])

    assert interval("abcdef") == pytest.approx(interval("a")) and interval("a")[0] < 1


def test_the_leaderboard_counts_only_tasks_with_a_score():
    scores = {"a": [1.0, 2], "b": [math.nan] * 2, "c": [math.nan] * 2}
    frame = pd.concat(episodes(a, s, task) for task, s in scores.items() for a in ("tcp", "x"))
    [table] = tabulate(leaderboard(frame), ("agent", "n", "speed-up"), "Leaderboard")
    assert "over 1 task:" in table.title and ["x", "2", "1.00"] in table.rows
    assert notes(frame, []) == ["Left out of the leaderboard for having no score: b, c."]


def test_the_worst_job_is_each_episodes_own():
    tcp = episodes("tcp", [1.0, 1], job_seconds=[{"s0": 1, "s1": 1}] * 2)
    x = episodes("x", [1.0, 1], job_seconds=[{"s0": 4, "s1": 0.25}, {"s0": 0.25, "s1": 4}])
    assert board(tcp, x).loc["x", "worst_job_slowdown"] == pytest.approx(4)


def test_a_penalty_is_no_slowdown():
    frame = pd.concat([episodes("tcp", [1.0, 1]), episodes("x", [4.0, 2500], failed=[False, True])])
    [table] = tabulate(leaderboard(frame), LEADERBOARD, "")
    cells = dict(zip(table.header, table.rows[1], strict=True))
    assert (cells["worst job"], cells["score (s)"]) == ("4.00†", "100.00†")


def test_a_bound_that_an_episode_beat_is_not_shown():
    rows = board(
        episodes("tcp", [2.0, 4], bound_seconds=2), episodes("x", [1.0, 4], bound_seconds=2)
    )
    assert rows.loc["tcp", "bound_seconds"] == 2 and math.isnan(rows.loc["x", "bound_seconds"])


def test_a_little_never_reads_as_nothing():
    little = {"query_p99_seconds": 82e-6, "round_p99_seconds": 0.4e-3, "goodput_bps": 2e4}
    [table] = tabulate(
        by_task(episodes("tcp", [1.0] * 4, drops=[1, 0, 0, 0], **little)), HEALTH, ""
    )
    assert table.rows[0][3:7] == ["0.4", "0.082", "0.02", "0.25"]


def test_training_seeds_widen_the_interval():
    policies = [episodes("x", TCP / gain, policy=str(gain)) for gain in (1, 2, 4)]
    rows = board(episodes("tcp", TCP), episodes("y", TCP / 2), *policies)
    expected = np.exp(stats.t.interval(0.95, 2, 0, 4 / 3 * stats.sem(np.log([1, 2, 4]))))
    assert list(rows.loc["x", ["speed_up_low", "speed_up_high"]]) == pytest.approx(2 * expected)
    assert list(rows.loc["y", ["margin_low", "margin_high"]]) == pytest.approx(expected)


def test_the_margin_is_over_the_best_other_agent():
    rows = board(episodes("tcp", TCP), episodes("x", TCP / 3), episodes("y", TCP / 2))
    assert rows["best_other"].to_dict() == {"x": "y", "y": "x", "tcp": "x"}
    assert rows["margin"].to_dict() == pytest.approx({"x": 1.5, "y": 2 / 3, "tcp": 1 / 3})


def test_one_seed_has_no_interval_and_doubts_are_kept():
    row = board(episodes("tcp", [4.0]), episodes("x", [2.0], doubtful=True)).loc["x"]
    assert row["speed_up"] == pytest.approx(2) and row["doubtful"] == 1
    assert math.isnan(row["speed_up_low"])
    assert by_task(episodes("x", TCP))["speed_up"].isna().all()


@settings(max_examples=5)
@given(st.permutations(range(10)), st.integers(0, 4))
def test_order_is_nothing_and_a_worse_score_never_pays(order, seed):
    scores = TCP[5:10].copy()
    frame = pd.concat([episodes("tcp", TCP[:5]), episodes("x", scores)], ignore_index=True)
    columns = ["speed_up", "speed_up_low", "speed_up_high", "speed_up_iqm"]
    before = board(frame).loc["x", columns]
    assert board(frame.iloc[order]).loc["x", columns].equals(before)
    scores[seed] = 3000
    after = board(episodes("tcp", TCP[:5]), episodes("x", scores)).loc["x", columns]
    assert (after <= before)[["speed_up", "speed_up_iqm"]].all()


@example("[a](b)")
@given(st.text("ab =+-@<>|\\$%&_#{}[]()*`~^,\"'", min_size=1))
def test_any_name_stays_in_its_cell(name):
    table = Table("title", ["agent", "n"], [[name, "1"]])
    row = to_markdown([table], []).splitlines()[-1]
    assert re.sub(r"\\.", "", row).count("|") == 3 and "<" not in row and "](" not in row
    line = re.sub(
        r"\\[&%$#_{}^]|\\textasciitilde|\\ensuremath{[<>]}",
        "x",
        to_latex([table], []).splitlines()[-4],
    )
    assert line.count("&") == 1 and not set(line) & set("%$#_^~<>") and line.strip()[0] not in "[*"
    [cells] = csv.DictReader(io.StringIO(to_csv(pd.DataFrame([{"backend": "sim", "agent": name}]))))
    assert cells["agent"] in (name, f"'{name}")
    assert not cells["agent"].lstrip().startswith(tuple("=+-@"))
