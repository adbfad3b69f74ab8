"""LightGBM on a Dask cluster. The first host has the scheduler and the client, the rest work."""

import argparse
import logging
import os
import sys
from typing import Any

from dc_gym import report_progress

ROWS_PER_WORKER, FEATURES = 5000, 40
ADDRESSES, PORT = os.environ["DC_GYM_ADDRESSES"].split(","), int(os.environ["DC_GYM_PORT"])


def work(patience_seconds: int) -> None:
    worker = [sys.executable, "-m", "dask", "worker", f"tcp://{ADDRESSES[0]}:{PORT}"]
    flags = ["--host", os.environ["DC_GYM_ADDRESS"], "--nthreads", "1", "--no-dashboard"]
    os.execv(sys.executable, [*worker, *flags, "--death-timeout", str(patience_seconds)])


def drive(rounds: int, patience_seconds: int) -> None:
    import dask.array as da
    import lightgbm
    from distributed import Client, LocalCluster

    def report_round(env: Any) -> None:
        report_progress(env.iteration + 1, rounds)

    scheduler = LocalCluster(
        n_workers=0,
        host=ADDRESSES[0],
        scheduler_port=PORT,
        dashboard_address=None,
        silence_logs=logging.INFO,
    )
    client, workers = Client(scheduler), len(ADDRESSES) - 1
    client.wait_for_workers(workers, timeout=patience_seconds)
    shape, chunks = (workers * ROWS_PER_WORKER, FEATURES), (ROWS_PER_WORKER, FEATURES)
    features = da.random.default_rng(0).standard_normal(shape, chunks=chunks)
    labels = features[:, 0] * features[:, 1] + features[:, 2]
    model = lightgbm.DaskLGBMRegressor(n_estimators=rounds, num_leaves=15)
    # The workers import LightGBM to unpickle the model. Being held inside `fit` would fail it.
    client.run(lambda _model: report_progress(0, rounds), model)
    model.fit(features, labels, callbacks=[report_round])
    error = ((model.predict(features) - labels) ** 2).mean() / labels.var()
    print(f"{model.booster_.num_trees()} trees leave {error.compute():.0%} of the variance")
    client.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--patience", type=int, default=100, help="seconds for the cluster to form")
    options = parser.parse_args()
    if os.environ["DC_GYM_RANK"] == "0":
        drive(options.rounds, options.patience)
    else:
        work(options.patience)
