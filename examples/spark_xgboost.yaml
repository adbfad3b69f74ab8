description: Real XGBoost on Spark in barrier mode, with the master and the driver on the first host
topology: dumbbell
jobs:
  - kind: command
    name: spark
    hosts: [h0, h1, h4]
    command: ["{python}", spark_xgboost.py]
    env:  # six JVMs share this machine's cores
      OMP_NUM_THREADS: 1
      JAVA_TOOL_OPTIONS: -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData
    starts_ahead: true
