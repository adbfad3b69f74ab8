"""The examples that use other libraries directly."""

import runpy
import sys

from tests.helpers import ROOT


def test_the_plain_rllib_example_runs(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["rllib_ppo.py", "1"])
    runpy.run_path(str(ROOT / "examples" / "rllib_ppo.py"))
    assert float(capsys.readouterr().out.split("simulated return")[-1]) < 0


def test_the_stable_baselines_example_runs(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["sb3_ppo.py", "512"])
    runpy.run_path(str(ROOT / "examples" / "sb3_ppo.py"))
    assert float(capsys.readouterr().out.split("512 steps:")[-1].split()[0]) > 0
