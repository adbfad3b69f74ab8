# What can lie behind a bare "Connection refused", and the line that tells each from the others.
chains:
  - chain: A worker crashed after rendezvous, and its retry met the closed port.
    look_for: '"Lost task N.0" with ExecutorLostFailure in the driver''s log; SIGSEGV or exit status 134 in that executor''s'
    case: failures/crash_refused
  - chain: A worker was killed for its memory, and its retry met the closed port.
    look_for: '"exceeding memory limits", OOMKilled or exit status 137'
    case: failures/out_of_memory
  - chain: A task started late, after the driver had given up waiting (SynapseML after 1.1.3 only).
    look_for: '"Accept timed out" in the driver''s log, before the first refusal'
    case: failures/late_worker
  - chain: Congestion on the driver's link delayed a task past the deadline (SynapseML after 1.1.3 only).
    look_for: '"Accept timed out" although every task logged "connecting to host" in time, with drops at the driver''s switch port'
    case: failures/incast_refused
  - chain: In barrier mode, the "finished" message overtook a slow task (SynapseML 1.0.5 to 1.1.3).
    look_for: the refusal is on the stage's first attempt, with no earlier failure and no time-out
    case: failures/barrier_race
  - chain: The same, because congestion on the driver's link delayed that task (SynapseML 1.0.5 to 1.1.3).
    look_for: the same, with drops or a long queue at the driver's switch port
    case: failures/incast_barrier
get_logs:
  YARN: yarn logs -applicationId {application} > all.log
  Kubernetes: >-
    kubectl logs -l spark-app-selector=APP_ID,spark-exec-id={executor} --tail=-1, and
    kubectl describe pod for the exit reason; keep dead pods with
    spark.kubernetes.executor.deleteOnTermination=false
  Databricks: >-
    Compute > the cluster > Spark UI > Executors > stderr and stdout of executor {executor};
    turn on cluster log delivery to keep the logs of dead executors
get_logs_of:
  pytorch:
    torchrun: take the output of every node; --log-dir DIR --tee 3 keeps each rank's apart
  dask:
    Dask: take the output of the scheduler and of every worker; client.get_worker_logs() has only live workers'
  ray:
    Ray: >-
      take /tmp/ray/session_latest/logs from the failed worker's node, and a trial's error.txt;
      RAY_DEDUP_LOGS=0 keeps every worker's lines
