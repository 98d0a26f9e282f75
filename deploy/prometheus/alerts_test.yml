# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: down
    interval: 1m
    input_series:
      - {series: 'up{job="b3u"}', values: 1x5 0x10}
      - {series: 'up{job="node"}', values: 0x15}
    alert_rule_test:
      - {alertname: B3uDown, eval_time: 9m, exp_alerts: []}
      - alertname: B3uDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: b3u}
            exp_annotations:
              summary: b3u cannot be scraped. Start `b3u serve` again.

  - name: damaged
    interval: 1m
    input_series:
      - {series: 'b3u_workspaces{status="damaged"}', values: 0x5 1x10}
      - {series: 'b3u_workspaces{status="done"}', values: 3x15}
    alert_rule_test:
      - {alertname: B3uWorkspaceDamaged, eval_time: 9m, exp_alerts: []}
      - alertname: B3uWorkspaceDamaged
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, status: damaged}
            exp_annotations:
              summary: A workspace is missing or its journal is damaged. /healthz names it; run `b3u audit` there.

  - name: stopped, unless it is resumed in time
    interval: 1m
    input_series:
      - {series: 'b3u_workspaces{status="failed"}', values: 2x20}
      - {series: 'b3u_workspaces{status="interrupted"}', values: 1x10 0x10}
    alert_rule_test:
      - {alertname: B3uWorkspaceStopped, eval_time: 14m, exp_alerts: []}
      - alertname: B3uWorkspaceStopped
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, status: failed}
            exp_annotations:
              summary: "Workspaces failed: 2. The same command resumes them."

  - name: overdue
    interval: 1m
    input_series:
      - {series: 'b3u_nodes{status="waiting"}', values: 1x250}
    alert_rule_test:
      - {alertname: B3uReviewOverdue, eval_time: 239m, exp_alerts: []}
      - alertname: B3uReviewOverdue
        eval_time: 241m
        exp_alerts:
          - exp_labels: {severity: info, status: waiting}
            exp_annotations:
              summary: Nodes have been waiting for a person for four hours.

  - name: stalled, unless it is busy or idle
    interval: 1m
    input_series:
      - {series: 'b3u_nodes{instance="stuck", status="running"}', values: 1x70}
      - {series: 'b3u_node_runs_total{instance="stuck", status="done"}', values: 4x70}
      - {series: 'b3u_nodes{instance="busy", status="running"}', values: 1x70}
      - {series: 'b3u_node_runs_total{instance="busy", status="done"}', values: 0+1x70}
      - {series: 'b3u_nodes{instance="idle", status="running"}', values: 0x70}
      - {series: 'b3u_node_runs_total{instance="idle", status="done"}', values: 4x70}
    alert_rule_test:
      - {alertname: B3uRunStalled, eval_time: 59m, exp_alerts: []}
      - alertname: B3uRunStalled
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, instance: stuck}
            exp_annotations:
              summary: Nodes are running, and none has ended for an hour. Give them a `timeout`.

  - name: a failing provider, beside a flaky and an unused one
    interval: 1m
    input_series:
      - {series: 'b3u_provider_requests_total{provider="work", outcome="ok"}', values: 0+1x20}
      - {series: 'b3u_provider_requests_total{provider="work", outcome="rate_limited"}', values: 0+3x20}
      - {series: 'b3u_provider_requests_total{provider="local", outcome="ok"}', values: 0+3x20}
      - {series: 'b3u_provider_requests_total{provider="local", outcome="transient"}', values: 0+1x20}
      - {series: 'b3u_provider_requests_total{provider="mock", outcome="ok"}', values: 0x20}
      - {series: 'b3u_provider_requests_total{provider="mock", outcome="permanent"}', values: 0x20}
    alert_rule_test:
      - {alertname: B3uProviderFailing, eval_time: 9m, exp_alerts: []}
      - alertname: B3uProviderFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, provider: work}
            exp_annotations:
              summary: Most requests to work fail. See `b3u trail egress --since 1h`.

  - name: a slow disk, beside a fast one
    interval: 1m
    input_series:
      - {series: 'b3u_journal_sync_seconds_bucket{instance="slow", le="0.25"}', values: 0+5x20}
      - {series: 'b3u_journal_sync_seconds_bucket{instance="slow", le="1"}', values: 0+10x20}
      - {series: 'b3u_journal_sync_seconds_bucket{instance="slow", le="+Inf"}', values: 0+10x20}
      - {series: 'b3u_journal_sync_seconds_bucket{instance="fast", le="0.25"}', values: 0+10x20}
      - {series: 'b3u_journal_sync_seconds_bucket{instance="fast", le="1"}', values: 0+10x20}
      - {series: 'b3u_journal_sync_seconds_bucket{instance="fast", le="+Inf"}', values: 0+10x20}
    alert_rule_test:
      - {alertname: B3uJournalSlow, eval_time: 14m, exp_alerts: []}
      - alertname: B3uJournalSlow
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, instance: slow}
            exp_annotations:
              summary: A tenth of journal syncs take over 250 ms, and every node waits for one. Check the disk.
