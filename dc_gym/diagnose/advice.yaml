# `remedies` are for users' logs, and for a job with a driver, which stands for one on Spark.
# `without_spark` is for a scenario's other jobs: those of one kind, then those of any.
# `pytorch`, `ray`, `dask` and `tracker` (XGBoost's) replace `remedies` when the failure passed through
# them, and `in_general` then replaces `meaning`.
# Settings are named as in SynapseML 1.0.5-1.1.3, LightGBM 4.7, XGBoost 3.2,
# Spark 4.3, Dask 2026.11, PyTorch 2.13, NCCL 2.30 and Ray 2.61.
rendezvous_closed:
  meaning: >-
    A worker dialled the driver's rendezvous port after it had closed. The refusal is a symptom:
    the port closes before training starts, and in SynapseML after 1.1.3 also when the driver gives
    up waiting. Packet loss alone cannot refuse a connection.
  remedies:
    - Find the first failed attempt of the stage. Spark reports only the last of four.
    - With SynapseML 1.0.5 to 1.1.3 in barrier mode, `finished` can overtake a delayed task. Turn off `useBarrierExecutionMode`.
    - With SynapseML after 1.1.3, late tasks are refused too. Materialise the data first (`df.cache().count()`), or raise `timeout` (1,200 s by default).
    - Turn off dynamic allocation, and keep `numTasks` within the cores that are free at once.
  without_spark:
    any:
      - Check that the process being dialled had started, was still alive and listens on that port.
      - Find the first process that failed. A refusal is usually a symptom.
  in_general: >-
    Nothing listened at the port that a worker dialled. Its owner had not started or had already
    gone, so the refusal is usually a symptom.
  pytorch:
    - Read the log of the node that hosts the store (rank 0, or `--rdzv-endpoint`), and see whether it stopped first.
    - Give every node the same `MASTER_ADDR` and `MASTER_PORT`, and each job its own `--rdzv-id`.
  ray:
    - Check with `ray status` that the head node is up, at the address that the job was given.
  dask:
    - Check that the scheduler and the worker being dialled were up, and read the log of the one that stopped first.
  tracker:
    - XGBoost's tracker runs on the driver, and stops when training does. Find the first failure in the driver's log.
    - Check that `tracker_host_ip` of `collective.Config` (since 3.0) is the driver's address as the workers see it.
  cases: [failures/crash_refused, failures/late_worker, failures/incast_refused, failures/barrier_race, failures/incast_barrier]
worker_crash:
  meaning: >-
    A worker's process died. Its peers lose their connections, and its retry finds the
    rendezvous port closed.
  remedies:
    - Read the dead worker's stderr, and its `hs_err_pid*.log` for the problematic frame.
    - With categorical features, raise `max_cat_threshold` to the largest number of categories, or use LightGBM 4.6 or later. SynapseML brings its own LightGBM, so there raise `maxCatThreshold`.
    - In SynapseML, try `dataTransferMode="bulk"`, which builds the native dataset another way.
    - If there is no crash report, ask the cluster manager whether it killed the process for memory or took the node away.
  without_spark:
    lightgbm:
      - With categorical features, use LightGBM 4.6 or later, or raise `max_cat_threshold` to the largest number of categories.
    any:
      - Read the dead worker's log, in the episode's `jobs` folder.
      - If it logged nothing, look in `dmesg` for a crash or a kill for memory.
  in_general: A worker's process died, and its peers lost their connections.
  pytorch:
    - Run with `PYTHONFAULTHANDLER=1`, which prints the Python frames of a crash.
  ray:
    - Ray's message lists what can kill a worker, and does not know which did. A crash leaves a line like `*** SIGSEGV received` in that worker's `.err` file. Without one, look in `dmesg` on its node for a kill for memory.
    - Set `FailureConfig(max_failures=...)` to go on from the last checkpoint.
  dask:
    - Start the workers with `PYTHONFAULTHANDLER=1`, which prints the Python frames of a crash.
    - With LightGBM and categorical features, use 4.6 or later, or raise `max_cat_threshold` to the largest number of categories.
  cases: [failures/crash_refused, failures/categorical_crash]
out_of_memory:
  meaning: >-
    A process ran out of memory, or was killed as those over their limit are (exit status 137).
    LightGBM and XGBoost keep their data outside the JVM's heap.
  remedies:
    - Raise `spark.executor.memoryOverhead` for a killed container, or `spark.executor.memory` for "Java heap space".
    - Repartition, so that no worker holds much more than the others.
    - In SynapseML 1.0.5 and later, keep the default `dataTransferMode="streaming"`. `useSingleDatasetMode` matters only in bulk mode, and is on by default.
    - Lower `maxBin` or `numLeaves`, or add workers. If it is a GPU's memory, use XGBoost's `QuantileDMatrix`.
  without_spark:
    lightgbm:
      - Lower `max_bin` or `num_leaves`.
    xgboost:
      - Lower `max_bin` or `max_depth`.
    any:
      - Give the worker more memory, or less data by spreading the job over more hosts.
  in_general: >-
    A process ran out of memory, or was killed as those over their limit are. A bare SIGKILL does
    not prove it, but `dmesg` on that node does.
  pytorch:
    - For a SIGKILL, it is the host's memory. Use fewer ranks on a node or fewer `DataLoader` workers, and look for a list that grows with every step.
    - For a GPU's memory, lower the batch size, or use activation checkpointing or FSDP.
  ray:
    - Ask for more CPUs or `memory` for each task or worker, so that fewer share a node. Ray kills workers at `RAY_memory_usage_threshold`, 95% by default.
  dask:
    - Raise the workers' `--memory-limit`, or add workers. The nanny restarts a worker at 95% of its limit.
    - Persist the data and call `client.rebalance()`, since a worker joins all its partitions in memory to train. Lower `max_bin`.
  cases: [failures/out_of_memory]
peer_lost:
  meaning: >-
    A connection between workers broke, or a node was taken away. The worker that reports it is
    the survivor: another one left first.
  remedies:
    - Read the end of the other workers' logs, and start with the one that stopped first.
    - Turn off early stopping in LightGBM on Dask. Each worker decides alone, and the first to stop strands the rest.
    - Keep workers from being taken away. Turn off autoscaling and dynamic allocation, and avoid spot instances.
    - Give every worker the same library version, parameters and columns.
  without_spark:
    lightgbm:
      - Turn off early stopping. Each worker decides alone, and the first to stop strands the rest.
    any:
      - Read the end of the other workers' logs, and start with the one that stopped first.
      - Give every worker the same program version and settings.
  pytorch:
    - Find the rank that stopped first, on any node. torchrun's "Root Cause" is only the first exit that it saw on its own node.
    - Check that every rank runs the same number of steps, so that none leaves early.
  ray:
    - If a node was lost, read its `raylet.out`, and ask the cloud whether it took the node away. `FailureConfig(max_failures=...)` goes on from the last checkpoint.
  cases: [failures/peer_hang, failures/xgboost_worker_lost]
peer_unreachable:
  meaning: A worker could not reach another worker, or the driver, at the address it was given.
  remedies:
    - Open the training ports between all workers (from `defaultListenPort` or `local_listen_port`, 12400 by default), and `driverListenPort` on the driver.
    - For XGBoost, every worker must reach the tracker on the driver. Fix its address and port with `tracker_host_ip` and `tracker_port` of `collective.Config` (since 3.0).
    - Check that each worker announces an address that the others can route to, not a container's private one.
    - Check that the worker being dialled had started and was still alive.
  without_spark:
    any:
      - Look for a link that is down, or a port that drops everything, between the job's hosts.
      - Check that the worker being dialled had started and was still alive.
  pytorch:
    - Check that the node at `MASTER_ADDR` or `--rdzv-endpoint` had started, and that the others can reach its port.
    - Gloo and NCCL use further ports that the kernel picks, so open all ports between the nodes. Choose the network with `GLOO_SOCKET_IFNAME` and `NCCL_SOCKET_IFNAME`.
  ray:
    - Check that the head node is up, and that every node can reach its port (6379 by default).
  cases: []
port_in_use:
  meaning: A worker could not listen on its port, because another socket holds it or has just closed.
  remedies:
    - Give jobs that share machines different ports (LightGBM's `local_listen_port`). On Dask, leave `machines` and `local_listen_port` unset.
    - SynapseML 1.0.5 to 1.1.3 skips ports that are taken, so another job took this one between the probe and the bind. Set their `defaultListenPort` over 1,000 apart.
    - Wait a minute between fits on the same ports. LightGBM cannot bind a port that is in TIME_WAIT.
    - Run one fit at a time (`parallelism=1` in a cross-validator), and look for leftover workers with `ss -tanp`.
  without_spark:
    any:
      - Give jobs that share a host different ports, and look for the port's holder with `ss -tanp`.
      - Wait a minute before using a port again, since one in TIME_WAIT may not be bound.
  pytorch:
    - Give each job on a node its own `--master-port` (29500 by default), or use `--standalone`, which picks a free one. Look for leftover ranks with `ss -tanp`.
  ray:
    - Look for the port's holder with `ss -tanp`. It may be an earlier Ray on that node.
  cases: [failures/port_in_use]
bad_address:
  meaning: >-
    A name or an interface does not exist, a worker's own address is not in the list of machines, or
    a process gave the others a loopback address, at which each reaches only itself.
  remedies:
    - List workers in `machines` by the IP address of a real interface, each with its `local_listen_port`. Avoid `localhost` and NAT addresses.
    - Start Dask workers with `--host` or `--interface`. On Spark, set `SPARK_LOCAL_IP` and `spark.driver.host`.
    - Check that every host's name resolves on every other host, and not to 127.0.0.1.
  without_spark:
    any:
      - Give workers the IP addresses of their hosts, not names or `localhost`.
  pytorch:
    - Set `GLOO_SOCKET_IFNAME` and `NCCL_SOCKET_IFNAME` to an interface that `ip address` shows on that node, and that the other nodes can reach.
    - Check that `MASTER_ADDR` and every node's own name resolve, and not to 127.0.0.1 or 127.0.1.1 (see `/etc/hosts`).
  ray:
    - Start each node with `--node-ip-address` set to an address that the others can reach.
  cases: []
timeout:
  meaning: >-
    A deadline passed while one process waited for another. When SynapseML's driver gives up, later
    tasks hang (up to 1.1.3), or are refused (later versions, outside barrier mode).
  remedies:
    - Materialise the data first (`df.cache().count()`, or write it and read it back), so that no task is still computing its input.
    - Raise SynapseML's `timeout` (seconds), `timeout` and `tracker_timeout` of XGBoost's `collective.Config` (seconds, since 3.0), or LightGBM's `time_out` (minutes; on Linux it has no effect before 4.7).
    - Keep `numTasks` or `num_workers` within the cores that are free at once, and turn off dynamic allocation.
    - For missed heartbeats, look for long garbage collections, and raise `spark.network.timeout`.
  without_spark:
    any:
      - If the job was still making progress, raise the scenario's `time_limit` or make the job smaller.
      - If ports dropped packets, cap the senders (try `--agent fair_share`) or raise `topology.buffer`.
      - If nothing was dropped, check that the agent's caps do not starve the job, and that no worker started late or stopped.
  in_general: >-
    A deadline passed while one process waited for another. The one that reports a time-out is
    seldom the one that was late, and an abort after it is only a consequence.
  pytorch:
    - Find the rank that logged no time-out, and see what it was doing (`py-spy dump`). Often it alone was saving, evaluating or loading data. If all logged one, test the network between them.
    - Check that all ranks started, and call the same collectives in the same order. `TORCH_DISTRIBUTED_DEBUG=DETAIL` checks the calls.
    - If the wait is expected, raise the `timeout` of `init_process_group` (10 minutes for NCCL, 30 for Gloo).
  ray:
    - See with `ray stack` what each worker is waiting for. Ray Train sets the process group's time-out with `TorchConfig(timeout_s=...)`.
  dask:
    - Find the worker that fell silent, and see what it was doing (`py-spy dump`). The scheduler drops one after `distributed.scheduler.worker-ttl`.
    - On a slow network, raise `distributed.comm.timeouts.connect` and `distributed.comm.timeouts.tcp`.
  cases: [failures/late_worker, failures/peer_hang]
empty_partition:
  meaning: A worker got no rows. It cannot train, and its peers wait for it or lose it.
  remedies:
    - Repartition after the last filter or split (`df.repartition(n)`), then materialise the data.
    - Lower `numTasks` or `num_workers`, so that each worker has training and validation rows.
    - On Dask, persist the data and call `client.rebalance()`.
  without_spark:
    any:
      - Use fewer hosts or more rows, so that each worker has some.
  pytorch: &fewer
    - Use fewer workers or more rows, so that each worker has some.
  ray: *fewer
  cases: []
native_library:
  meaning: The native LightGBM or XGBoost library, or one that it needs, could not be loaded.
  remedies:
    - Run `ldd` on the library on a worker, and install what is missing on every node (often `libgomp1`, or `libomp` on macOS).
    - For "GLIBC not found", use a newer system image or a release of the library built for the older one.
    - Check that the build matches the processor, and that the temporary folder has room and is not mounted `noexec`.
  without_spark:
    any:
      - Run `ldd` on the library, and install what is missing (often `libgomp1`).
      - Check that the library was built for this processor and this system's glibc.
  in_general: A native library, or one that it needs, could not be loaded.
  pytorch:
    - Run `ldd` on the library in the error. For an undefined symbol, rebuild the extension against the installed PyTorch, and check that `LD_LIBRARY_PATH` brings in no other CUDA or NCCL.
  ray:
    - Run `ldd` on the library on a worker's node, and give every node the same image.
  cases: [failures/native_library]
gpu_unavailable:
  meaning: A worker could not use a GPU. One such worker takes the whole job down.
  remedies:
    - Run `nvidia-smi` in the failed worker's container. If only one node fails, take it out of the cluster.
    - Request GPUs with `spark.executor.resource.gpu.amount` and `spark.task.resource.gpu.amount`, one training task for each GPU.
    - Use a GPU build of the library, with a driver new enough for its CUDA version.
    - Train with `device="cpu"` to confirm that the rest of the job works.
  without_spark:
    any:
      - Check with `nvidia-smi` that the worker has a GPU, or run the job on the CPU.
  pytorch:
    - Run `nvidia-smi` on that node. Keep `--nproc-per-node` within its GPUs, and give each rank the device `LOCAL_RANK`.
    - Use a CUDA build of PyTorch, with a driver new enough for it.
  ray:
    - Ask for GPUs with `use_gpu=True` or `num_gpus`. Ray hides them from workers that ask for none.
  cases: [failures/xgboost_worker_lost]
too_few_workers:
  meaning: >-
    The job needs all its workers at once, and fewer were running. Unless the log was cut short,
    those that did start waited for the rest.
  remedies:
    - Keep `numTasks` or `num_workers` within the cluster's slots, which are each executor's cores divided by `spark.task.cpus`, summed.
    - Turn off dynamic allocation, and start the fit only when all executors have registered and other jobs have left them.
    - SynapseML up to 1.1.3 logs nothing when its `timeout` passes, and its tasks wait for ever, so cancel the job. Later versions fail instead, unless in barrier mode.
    - Look for a task that failed, or was still computing its input, before it could report to the driver.
  without_spark:
    any:
      - Check that every worker was started.
  pytorch:
    - Check that `--nnodes` or `WORLD_SIZE` matches what was started, and read the logs of the ranks that did not arrive. If they are only slow to start, raise the `timeout` of `init_process_group`.
  ray:
    - Compare `num_workers` times `resources_per_worker` with what `ray status` shows as free. Each worker must fit on one node.
    - If the cluster is still growing, wait. Ray Train tries again every 60 s (`RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S`).
  dask:
    - Read the logs of the workers that did not arrive, and check that they can reach the scheduler. If they are only slow to start, raise the `timeout` of `wait_for_workers`.
  cases: [failures/missing_task]
disk_full:
  meaning: A write failed, nearly always because the disk, a quota or `/dev/shm` was full.
  remedies:
    - Run `df -h` and `df -i` on that worker, for the path in the error.
    - Move Spark's `spark.local.dir` (on YARN, the node manager's local folders) or Dask's `--local-directory` to a larger disk.
  without_spark:
    any:
      - Run `df -h` and `df -i` for the path in the error, and make room there.
  pytorch:
    - Run `df -h` and `df -i` on that worker, for the path in the error. Keep fewer checkpoints.
    - If it is shared memory, which NCCL and `DataLoader` use, enlarge the container's `/dev/shm`. A bus error in a `DataLoader` worker nearly always means this.
  ray:
    - Ray spills objects and writes logs under `/tmp/ray`. Move that with `ray start --temp-dir`, and limit checkpoints with `CheckpointConfig(num_to_keep=...)`.
  cases: []
incast:
  meaning: >-
    Many senders overflowed the switch port in front of the driver. Lost packets delayed a worker
    until the driver had closed its port, and its next attempt was refused.
  remedies:
    - Cap the senders so that together they fit the driver's link. Try it with `--agent fair_share`.
    - With SynapseML 1.0.5 to 1.1.3, turn off `useBarrierExecutionMode`. With a later one, raise `timeout`.
    - Materialise the data first, and keep `collect()` and other traffic to the driver away from the start of training.
  without_spark:
    any:
      - Cap the senders so that together they fit the receiver's link. Try it with `--agent fair_share`.
  cases: [failures/incast_refused, failures/incast_barrier]
pfc_deadlock:
  meaning: Paused ports wait for each other in a cycle, so none of them will ever send again.
  remedies: &deadlock
    - Use a topology whose shortest paths close no cycle, such as a leaf-spine or a fat tree.
    - Keep the queues too short for pauses, with `congestion_control` or a larger `topology.buffer`.
  without_spark: {any: *deadlock}
  cases: []
unknown:
  meaning: The first failure is not one that dc-gym recognises. Later network errors follow from it.
  remedies:
    - Fix the quoted error first, and search for its text rather than for the last error.
    - Train on a sample with one worker, where the same error has nothing to hide behind.
  without_spark:
    any:
      - Fix the quoted error first, and search for its text rather than for the last error.
      - Run the job alone and on as few hosts as it takes, where the error has nothing to hide behind.
  pytorch:
    - Fix the quoted error first. If it is only an exit status, the reason is in that rank's own output, and `@record` on `main` makes torchrun show it.
    - If torchrun itself got a signal, find who sent it. A closed terminal sends signal 1, and a scheduler 15.
  ray:
    - Fix the quoted error first. If it only says that a trial failed, the reason is in that trial's `error.txt`, or in a worker's log.
  cases: []
