groups:
  - name: b3u
    rules:
      # Drop this one if the target is a run's --metrics-addr, which ends with the run.
      - alert: B3uDown
        expr: up{job="b3u"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: b3u cannot be scraped. Start `b3u serve` again.

      - alert: B3uWorkspaceDamaged
        expr: b3u_workspaces{status="damaged"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A workspace is missing or its journal is damaged. /healthz names it; run `b3u audit` there.

      - alert: B3uWorkspaceStopped
        expr: b3u_workspaces{status=~"failed|interrupted"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Workspaces {{ $labels.status }}: {{ $value }}. The same command resumes them."

      - alert: B3uReviewOverdue
        expr: b3u_nodes{status="waiting"} > 0
        for: 4h
        labels: {severity: info}
        annotations:
          summary: Nodes have been waiting for a person for four hours.

      - alert: B3uRunStalled
        expr: |
          sum by (job, instance) (b3u_nodes{status="running"}) > 0
            and sum by (job, instance) (increase(b3u_node_runs_total[5m])) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Nodes are running, and none has ended for an hour. Give them a `timeout`.

      - alert: B3uProviderFailing
        expr: |
          sum by (job, instance, provider) (rate(b3u_provider_requests_total{outcome!~"ok|aborted"}[15m]))
            / sum by (job, instance, provider) (rate(b3u_provider_requests_total[15m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Most requests to {{ $labels.provider }} fail. See `b3u trail egress --since 1h`.

      - alert: B3uJournalSlow
        expr: histogram_quantile(0.9, rate(b3u_journal_sync_seconds_bucket[10m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A tenth of journal syncs take over 250 ms, and every node waits for one. Check the disk.
