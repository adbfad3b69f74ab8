description: A congestion control for RoCE, by evolution strategies
algorithm: ES
view: per_connection
tier: host
scenarios: {roce/flows: 2, roce/many_to_one: 2, roce/collectives: 1}
stop: {episodes: 8000}
evaluation: {every: 20, episodes: 4}
config: {scenarios_per_iteration: 8, lr: 1.2, hidden_units: 4, sharing_weight: 4}
