description: PPO on the simulator, one policy shared by all hosts. It made agent ppo
algorithm: PPO
view: per_host
backend: sim
scenarios:  # and how often each is drawn
  random: 10
  tasks/allreduce-v1: 1
  tasks/transfers-v1: 2
  tasks/three_jobs-v1: 1.5
  tasks/incast-v1: 2
  tasks/fat_tree-v1: 1.5
  tasks/uncongested-v1: 0.5
imitation: {agent: least_remaining, episodes: 200}
action_repeat: 3
reward: progress
reward_scale: 50
reward_limit: 3  # one failed job would drown out the rest of its batch
stop: {steps: 3000000}
evaluation:
  every: 20
  episodes: 4
  scenarios: [tasks/allreduce-v1, tasks/transfers-v1, tasks/three_jobs-v1, tasks/incast-v1, tasks/fat_tree-v1]
config:
  num_envs_per_env_runner: 32
  train_batch_size_per_learner: 4096
  minibatch_size: 256
  num_epochs: 3
  lr: 0.0004
  gamma: 0.9
  lambda_: 0.7
  clip_param: 0.2
  use_kl_loss: false
  vf_clip_param: 100
  grad_clip: 1
  model_config: {fcnet_hiddens: [64, 64], exploration: 0.08}
