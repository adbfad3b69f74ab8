description: PPO on the simulator, starting from imitation of least_remaining. It made agent ppo
algorithm: PPO
view: per_host
backend: sim
scenarios:  # and how often each is drawn
  random: 7
  tasks/allreduce-v1: 3
  tasks/transfers-v1: 0.7
  tasks/three_jobs-v1: 1
  tasks/incast-v1: 4
  tasks/fat_tree-v1: 2
  tasks/uncongested-v1: 0.5
imitation: {agent: least_remaining, episodes: 300}
action_repeat: 4
reward: progress
reward_scale: 25
reward_limit: 5  # one failed job would drown out the rest of its batch
stop: {steps: 1400000}
evaluation:
  every: 15
  episodes: 8
  scenarios: [tasks/allreduce-v1, tasks/transfers-v1, tasks/three_jobs-v1, tasks/incast-v1, tasks/fat_tree-v1]
config:
  num_envs_per_env_runner: 32
  train_batch_size_per_learner: 8192
  minibatch_size: 512
  num_epochs: 4
  lr: [[0, 0.0004], [600000, 0.0003], [1400000, 0.00002]]  # by steps
  gamma: 0.97
  lambda_: 0.5
  clip_param: 0.2
  use_kl_loss: false
  vf_clip_param: 100
  grad_clip: 1
  model_config: {fcnet_hiddens: [64, 64], exploration: 0.06}
