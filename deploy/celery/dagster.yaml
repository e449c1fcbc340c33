# The top-level dagster.yaml, with the storage that several machines can share. Every machine has it in $DAGSTER_HOME.
storage:
  postgres:
    postgres_url: {env: DAGSTER_POSTGRES_URL}

telemetry:
  enabled: false
nux:
  enabled: false

concurrency:
  runs:
    max_concurrent_runs: 4
  pools:
    # One loader at a time. By op, so that a slow load holds up no extraction.
    default_limit: 1
    granularity: op

run_monitoring:
  enabled: true
  max_runtime_seconds: 3600
  # Otherwise a run that was killed while loading would keep the pool's one slot.
  free_slots_after_run_end_seconds: 60

retention:
  schedule:
    purge_after_days: 30
