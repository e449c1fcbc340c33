"""Past Nodes from the kube-state-metrics series that a Prometheus server has kept."""
