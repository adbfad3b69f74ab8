"""`xgboost.spark` on a standalone Spark cluster. It needs Java and `make spark`.

The first host has the master and the driver. Each of the others has a worker and its executor.
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from typing import Any

from dc_gym import report_progress

ROWS, FEATURES = 4000, 40
ADDRESSES, PORT = os.environ["DC_GYM_ADDRESSES"].split(","), int(os.environ["DC_GYM_PORT"])
MASTER = f"spark://{ADDRESSES[0]}:{PORT}"


@contextmanager
def daemon(name: str, *arguments: str) -> Iterator[None]:
    launcher = str(files("pyspark") / "bin" / "spark-class")
    with subprocess.Popen([launcher, f"org.apache.spark.deploy.{name}", *arguments]) as process:
        try:
            yield
        finally:
            process.terminate()


def reach_master() -> socket.socket:
    for _ in range(500):
        with suppress(ConnectionRefusedError):
            return socket.create_connection((ADDRESSES[0], PORT))
        time.sleep(0.2)
    return socket.create_connection((ADDRESSES[0], PORT))


def work(folder: str) -> None:
    flags = ["--cores", "1", "--memory", "1g", "--work-dir", folder]
    with reach_master() as master, daemon("worker.Worker", *flags, MASTER):
        master.recv(1)  # returns when the master has gone


def drive(rounds: int) -> None:
    from pyspark.ml.functions import array_to_vector
    from pyspark.sql import SparkSession, functions
    from xgboost.callback import TrainingCallback
    from xgboost.spark import SparkXGBRegressor

    class Report(TrainingCallback):
        def before_training(self, model: Any) -> Any:
            report_progress(0, rounds)
            return model

        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            report_progress(epoch + 1, rounds)
            return False

    reach_master().close()
    with (
        SparkSession.builder.master(MASTER).config("spark.ui.enabled", False).getOrCreate() as spark
    ):
        x = [functions.randn(seed) for seed in range(FEATURES)]
        rows = spark.range(ROWS).select(
            array_to_vector(functions.array(*x)).alias("features"),
            (x[0] * x[1] + x[2]).alias("label"),
        )
        model = SparkXGBRegressor(
            num_workers=len(ADDRESSES) - 1, n_estimators=rounds, max_depth=4, callbacks=[Report()]
        )
        print(f"{model.fit(rows).get_booster().num_boosted_rounds()} trees")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--logs", help="a folder in which to keep the executors' logs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPARK_LOCAL_IP"] = os.environ["DC_GYM_ADDRESS"]
        os.environ.update(SPARK_LOCAL_DIRS=scratch, PYSPARK_PYTHON=sys.executable)
        os.environ["SPARK_HOME"] = str(files("pyspark"))
        if os.environ["DC_GYM_RANK"] == "0":
            with daemon("master.Master", "--host", ADDRESSES[0], "--port", str(PORT)):
                drive(options.rounds)
        else:
            work(options.logs or scratch)
