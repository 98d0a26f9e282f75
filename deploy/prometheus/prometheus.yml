global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # Either `b3u serve`, or a run's `--metrics-addr`.
  # Scrape only one of them for a workspace, or its runs count twice.
  - job_name: b3u
    static_configs:
      - targets: ["127.0.0.1:8338"]
