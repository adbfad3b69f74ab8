description: SAC on the simulator, one policy shared by all hosts
algorithm: SAC
view: per_host
scenarios: [tasks/transfers-v1]
action_repeat: 3
reward: progress
reward_scale: 50
reward_limit: 3
stop: {minutes: 10}
evaluation: {every: 20}
config:
  num_env_runners: 0  # updates take most of the time, so sample in the same process
  rollout_fragment_length: 8
  train_batch_size_per_learner: 256
  num_steps_sampled_before_learning_starts: 500
  gamma: 0.9
  actor_lr: 0.0003
  critic_lr: 0.001
  initial_alpha: 0.1
  replay_buffer_config: {type: EpisodeReplayBuffer, capacity: 100000}
  model_config: {fcnet_hiddens: [64, 64], fcnet_activation: relu}
