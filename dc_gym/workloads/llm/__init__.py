"""Training a large language model, with tensor, pipeline, data and expert parallelism."""
