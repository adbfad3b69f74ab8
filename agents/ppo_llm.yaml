description: PPO in the flow engine, on the suite llm's tasks. It sets caps, classes and paths
algorithm: PPO
view: per_host
action: cap_priority_path
backend: flow
scenarios: {tasks/llm_alike-v1: 2, tasks/llm_stream-v1: 2, tasks/llm_eight_jobs-v1: 1}
action_repeat: 4
reward: progress
reward_scale: 100
reward_limit: 5  # of a step's reward; a failed job is charged in full
stop: {steps: 60000}
evaluation: {every: 10, episodes: 2}
config:
  num_envs_per_env_runner: 8
  train_batch_size_per_learner: 1024
  minibatch_size: 128
  num_epochs: 3
  lr: 0.0007
  gamma: 0.9
  lambda_: 0.5
  clip_param: 0.3
  use_kl_loss: false
  vf_clip_param: 100
  grad_clip: 1
  model_config: {fcnet_hiddens: [32, 32], exploration: 0.2}
