# Alerts on the output of "nodeledger status -o prometheus". Write it every 5 minutes or more often.
groups:
  - name: nodeledger
    rules:
      - alert: NodeledgerClusterStale
        expr: nodeledger_cluster_stale_timestamp_seconds < time()
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "The history of {{ $labels.cluster }} has a growing gap."
          description: Run "nodeledger status" for the cause, or "nodeledger retire" if the cluster is gone.

      - alert: NodeledgerClusterFailing
        expr: nodeledger_cluster_last_failure_timestamp_seconds > nodeledger_cluster_last_success_timestamp_seconds
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "The nodes of {{ $labels.cluster }} cannot be listed."
          description: Run "nodeledger status" for the cause.

      - alert: NodeledgerLoadsFailing
        expr: nodeledger_load_failing > 0
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: Loads fail, or a file of the warehouse is damaged.
          description: New snapshots are not being loaded. Run "nodeledger status" for the cause and the fix.

      - alert: NodeledgerInboxNotLoaded
        expr: (nodeledger_inbox_oldest_timestamp_seconds > 0) < time() - 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Snapshots have waited in the inbox for over an hour.
          description: Nothing is lost yet. Check the loader, or run "nodeledger load".

      - alert: NodeledgerSnapshotsSetAside
        expr: nodeledger_inbox_set_aside_snapshots > 0
        labels:
          severity: warning
        annotations:
          summary: Snapshots could not be loaded.
          description: Run "nodeledger status" for the reasons, fix them, then run "nodeledger load --retry".

      - alert: NodeledgerSyncBehind
        expr: nodeledger_sync_behind_seconds > 3600 or nodeledger_sync_timestamp_seconds == 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The PostgreSQL copy is over an hour behind, or was never made.
          description: Nothing is lost. Run "nodeledger status" for the cause.

      - alert: NodeledgerStatusMissing
        expr: nodeledger_status_timestamp_seconds < time() - 1800 or absent(nodeledger_status_timestamp_seconds)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The metrics of nodeledger are old or missing.
          description: Check the job that runs "nodeledger status -o prometheus".

      # NodeledgerClusterStale is the alert for not_observed.
      - alert: NodeledgerFindings
        expr: nodeledger_findings{check!="not_observed"} > 0
        labels:
          severity: warning
        annotations:
          summary: "The check {{ $labels.check }} has {{ $value }} open in {{ or $labels.cluster \"the fleet\" }}."
          description: Run "nodeledger check --dry-run" to see the findings.

      - alert: NodeledgerChecksFailing
        expr: nodeledger_check_failing > 0 or nodeledger_notify_failing > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: A check cannot run, or a message about findings cannot be sent.
          description: Run "nodeledger check" for the error.

      - alert: NodeledgerChecksNotRunning
        expr: max(nodeledger_check_timestamp_seconds) < time() - 26 * 3600
        labels:
          severity: warning
        annotations:
          summary: No check has run for over a day, so the findings are old.
          description: Check the job that runs "nodeledger check".
