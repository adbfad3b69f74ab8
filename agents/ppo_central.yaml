description: PPO on the simulator, one policy that sees and caps a whole network of fixed size
algorithm: PPO
view: central
scenarios: [shared_core]
action_repeat: 3
reward: progress
reward_scale: 50
reward_limit: 3
stop: {minutes: 10}
config:
  num_envs_per_env_runner: 16
  train_batch_size_per_learner: 4096
  minibatch_size: 256
  num_epochs: 4
  lr: 0.0005
  gamma: 0.9
  lambda_: 0.7
  vf_clip_param: 100
  model_config: {fcnet_hiddens: [128, 128], vf_share_layers: false}
