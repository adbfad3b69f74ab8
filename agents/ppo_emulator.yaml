description: PPO directly on the emulator, in real time
algorithm: PPO
view: per_host
backend: mininet
scenarios: [tasks/transfers-v1]
action_repeat: 3
reward: progress
reward_scale: 50
reward_limit: 3
stop: {episodes: 20}
evaluation: {every: 100, episodes: 2}
config:
  train_batch_size_per_learner: 256  # rounded up to whole episodes
  minibatch_size: 128
  num_epochs: 4
  lr: 0.0004
  gamma: 0.9
  lambda_: 0.7
  use_kl_loss: false
  vf_clip_param: 100
  grad_clip: 1
  model_config: {fcnet_hiddens: [128, 64]}  # as in agent ppo, for `start_from: ppo`
