"""The switches of an RDMA fabric: a shared buffer, PFC, marks between two thresholds, telemetry."""
