"""PPO for the tiers `host` and `hinted`, in which each host is paid for the jobs that it affects.

docs/learning.md says why it is built this way.
"""
