# Rank 0 stalls, rank 1 hangs, and rank 2 did both but has ended.
# Then job "a" has a rank that works while the other waits for it, and in job "b" both wait.
rule_files:
  - ../../../examples/alerts.yml
tests:
  - interval: 1m
    input_series:
      - series: stalltrace_lost_ratio{host="a",rank="0",loader="0"}
        values: 0.5x30
      - series: stalltrace_hung{host="a",rank="0",loader="0"}
        values: 0x30
      - series: stalltrace_interval_seconds{host="a",rank="0",loader="0"}
        values: 10x30
      - series: stalltrace_interval_end_timestamp_seconds{host="a",rank="0",loader="0"}
        values: 0+60x30
      - series: stalltrace_lost_ratio{host="a",rank="1",loader="0"}
        values: 0.05x30
      - series: stalltrace_hung{host="a",rank="1",loader="0"}
        values: 1x30
      - series: stalltrace_interval_seconds{host="a",rank="1",loader="0"}
        values: 10x30
      - series: stalltrace_interval_end_timestamp_seconds{host="a",rank="1",loader="0"}
        values: 0+60x30
      - series: stalltrace_lost_ratio{host="a",rank="2",loader="0"}
        values: 0.9x30
      - series: stalltrace_hung{host="a",rank="2",loader="0"}
        values: 1x30
      - series: stalltrace_interval_seconds{host="a",rank="2",loader="0"}
        values: 10x30
      - series: stalltrace_interval_end_timestamp_seconds{host="a",rank="2",loader="0"}
        values: 0x30
    alert_rule_test:
      - eval_time: 20m
        alertname: TrainingWaitsForData
        exp_alerts:
          - exp_labels: {severity: warning, host: a, rank: "0"}
            exp_annotations: {summary: Training on a waits for data 50% of the time.}
      - eval_time: 20m
        alertname: TrainingHangs
        exp_alerts:
          - exp_labels: {severity: critical, host: a, rank: "1"}
            exp_annotations: {summary: "Training on a hangs. `stalltrace report` says where."}
  - interval: 1m
    input_series:
      - series: stalltrace_waits_for_ranks{trace="a",rank="0"}
        values: 0x30
      - series: stalltrace_interval_seconds{trace="a",rank="0"}
        values: 10x30
      - series: stalltrace_interval_end_timestamp_seconds{trace="a",rank="0"}
        values: 0+60x30
      - series: stalltrace_waits_for_ranks{trace="a",rank="1"}
        values: 1x30
      - series: stalltrace_interval_seconds{trace="a",rank="1"}
        values: 10x30
      - series: stalltrace_interval_end_timestamp_seconds{trace="a",rank="1"}
        values: 0+60x30
      - series: stalltrace_waits_for_ranks{trace="b",rank="0"}
        values: 1x30
      - series: stalltrace_interval_seconds{trace="b",rank="0"}
        values: 10x30
      - series: stalltrace_interval_end_timestamp_seconds{trace="b",rank="0"}
        values: 0+60x30
      - series: stalltrace_waits_for_ranks{trace="b",rank="1"}
        values: 1x30
      - series: stalltrace_interval_seconds{trace="b",rank="1"}
        values: 10x30
      - series: stalltrace_interval_end_timestamp_seconds{trace="b",rank="1"}
        values: 0+60x30
    alert_rule_test:
      - eval_time: 20m
        alertname: AllRanksWait
        exp_alerts:
          - exp_labels: {severity: critical, trace: b}
            exp_annotations: {summary: "Every rank of b waits for another. `stalltrace report` says where."}
