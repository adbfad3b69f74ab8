description: PPO on the simulator, starting from imitation of least_remaining. It made agent ppo
algorithm: PPO
view: per_host
backend: sim
scenarios:  # and how often each is drawn
  random: 5
  tasks/allreduce-v1: 3
  tasks/transfers-v1: 1.2
  tasks/three_jobs-v1: 1.2
  tasks/incast-v1: 3
  tasks/fat_tree-v1: 1.2
  tasks/uncongested-v1: 0.3
  failures/incast_refused: 0.1
imitation: {agent: least_remaining, episodes: 400}
action_repeat: 3
reward: progress
reward_scale: 35
reward_limit: 8  # of a step's reward; a failed job is charged in full
stop: {steps: 650000}  # 2,400,000 gain no more
evaluation:
  every: 50
  episodes: 16
  scenarios: [tasks/allreduce-v1, tasks/transfers-v1, tasks/three_jobs-v1, tasks/incast-v1, tasks/fat_tree-v1]
config:
  num_envs_per_env_runner: 32
  train_batch_size_per_learner: 12288
  minibatch_size: 1024
  num_epochs: 3
  lr: [[0, 0.00025], [700000, 0.00025], [2400000, 0.000005]]  # by steps
  gamma: 0.99
  lambda_: 0.7
  clip_param: 0.2
  use_kl_loss: false
  vf_clip_param: 100
  grad_clip: 1
  model_config: {fcnet_hiddens: [128, 64], exploration: 0.05}
