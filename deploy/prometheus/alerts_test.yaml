# promtool test rules deploy/prometheus/alerts_test.yaml
# Time starts at 0.
rule_files: [alerts.yaml]
tests:
  - name: a healthy fleet, with a failure in its past, fires nothing
    interval: 1m
    input_series:
      - {series: 'nodeledger_cluster_stale_timestamp_seconds{cluster="a"}', values: 2700+60x120}
      - {series: 'nodeledger_cluster_last_success_timestamp_seconds{cluster="a"}', values: 2+60x120}
      - {series: 'nodeledger_cluster_last_failure_timestamp_seconds{cluster="a"}', values: 1x120}
      - {series: nodeledger_inbox_oldest_timestamp_seconds, values: 0x120}
      - {series: nodeledger_inbox_set_aside_snapshots, values: 0x120}
      - {series: nodeledger_load_failing, values: 0x120}
      - {series: nodeledger_status_timestamp_seconds, values: 0+60x120}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 2h, exp_samples: []}

  - name: a cluster that stops answering is failing first, and then stale
    interval: 1m
    input_series:
      - {series: 'nodeledger_cluster_stale_timestamp_seconds{cluster="a"}', values: 2700x120}
      - {series: 'nodeledger_cluster_last_success_timestamp_seconds{cluster="a"}', values: 1x120}
      - {series: 'nodeledger_cluster_last_failure_timestamp_seconds{cluster="a"}', values: 0x14 900x105}
    alert_rule_test:
      - {alertname: NodeledgerClusterFailing, eval_time: 30m}
      - alertname: NodeledgerClusterFailing
        eval_time: 36m
        exp_alerts:
          - exp_labels: {cluster: a, severity: warning}
            exp_annotations:
              summary: The nodes of a cannot be listed.
              description: Run "nodeledger status" for the cause.
      - {alertname: NodeledgerClusterStale, eval_time: 55m}
      - alertname: NodeledgerClusterStale
        eval_time: 62m
        exp_alerts:
          - exp_labels: {cluster: a, severity: critical}
            exp_annotations:
              summary: The history of a has a growing gap.
              description: Run "nodeledger status" for the cause, or "nodeledger retire" if the cluster is gone.

  - name: a loader that has stopped, a snapshot set aside, and a file that is no longer written
    interval: 1m
    input_series:
      - {series: nodeledger_inbox_oldest_timestamp_seconds, values: 60x120}
      - {series: nodeledger_inbox_set_aside_snapshots, values: 1x120}
      - {series: nodeledger_status_timestamp_seconds, values: 60x120}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="NodeledgerSnapshotsSetAside"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="NodeledgerSnapshotsSetAside"}', value: 1}
          - {labels: '{alertname="NodeledgerInboxNotLoaded"}', value: 1}
          - {labels: '{alertname="NodeledgerStatusMissing"}', value: 1}

  - name: one load that fails is no alarm, and a quarter of an hour of them is
    interval: 1m
    input_series:
      - {series: nodeledger_load_failing, values: 1x9 0x9 1x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="NodeledgerLoadsFailing", alertstate="firing"})', eval_time: 30m, exp_samples: []}
      - expr: count(ALERTS{alertname="NodeledgerLoadsFailing", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 1}

  - name: no metrics at all
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="NodeledgerStatusMissing"}', value: 1}

  - name: a finding fires until it ends, and a stale cluster is left to its own alert
    interval: 1m
    input_series:
      - {series: 'nodeledger_findings{check="not_ready", cluster="a"}', values: 2x9 stale}
      - {series: 'nodeledger_findings{check="not_observed", cluster="b"}', values: 1x20}
    alert_rule_test:
      - alertname: NodeledgerFindings
        eval_time: 5m
        exp_alerts:
          - exp_labels: {check: not_ready, cluster: a, severity: warning}
            exp_annotations:
              summary: The check not_ready has 2 open in a.
              description: Run "nodeledger check --dry-run" to see the findings.
      - {alertname: NodeledgerFindings, eval_time: 15m}

  - name: a check that fails, a message that cannot be sent, and then no more runs
    interval: 1m
    input_series:
      - {series: 'nodeledger_check_failing{check="mine"}', values: 1x1600}
      - {series: nodeledger_notify_failing, values: 1x1600}
      - {series: 'nodeledger_check_timestamp_seconds{check="mine"}', values: 60x1600}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname=~"NodeledgerChecks.*", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="NodeledgerChecksFailing"}', value: 2}
      - expr: count(ALERTS{alertname="NodeledgerChecksNotRunning", alertstate="firing"})
        eval_time: 26h10m
        exp_samples:
          - {labels: '{}', value: 1}

  - name: a copy that is a little behind is no news, and one that falls behind is
    interval: 1m
    input_series:
      - {series: nodeledger_sync_behind_seconds, values: 0+60x120}
      - {series: nodeledger_sync_timestamp_seconds, values: 1x120}
    alert_rule_test:
      - {alertname: NodeledgerSyncBehind, eval_time: 80m}
      - alertname: NodeledgerSyncBehind
        eval_time: 100m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The PostgreSQL copy is over an hour behind, or was never made.
              description: Nothing is lost. Run "nodeledger status" for the cause.
