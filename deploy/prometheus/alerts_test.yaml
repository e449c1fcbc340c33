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

  - name: no metrics at all
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="NodeledgerStatusMissing"}', value: 1}
