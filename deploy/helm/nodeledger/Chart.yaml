apiVersion: v2
name: nodeledger
description: The history of every Kubernetes node in a fleet, in Parquet and DuckDB
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.27.0-0"
