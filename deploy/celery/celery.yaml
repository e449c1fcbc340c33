# Both sides read this file: Dagster through NODELEDGER_CELERY, and each worker through "dagster-celery worker start -y".
execution:
  config:
    broker: {env: NODELEDGER_REDIS_URL}
    backend: {env: NODELEDGER_REDIS_URL}
    config_source:
      # A step stays in Redis until it is done, so another worker can take it over.
      task_acks_late: true
      task_reject_on_worker_lost: true
      # A new process for each step gives the memory of a large load back.
      worker_max_tasks_per_child: 1
      broker_transport_options:
        # The seconds until a dead machine's step is handed out again. A live step that takes longer runs twice.
        visibility_timeout: 600
        unacked_restore_throttle: 1
        max_retries: 3
