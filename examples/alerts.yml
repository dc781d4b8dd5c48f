# Prometheus rules for `stalltrace run --metrics FILE.prom`. A job that has ended leaves its last figures in the file,
# so each rule asks for fresh ones.
groups:
  - name: stalltrace
    rules:
      - alert: TrainingWaitsForData
        expr: >
          sum by (instance, host, rank, trace) (
            stalltrace_lost_ratio and (time() - stalltrace_interval_end_timestamp_seconds < 3 * stalltrace_interval_seconds + 60)
          ) > 0.2
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Training on {{ $labels.host }} waits for data {{ $value | humanizePercentage }} of the time.
      - alert: TrainingHangs
        expr: >
          max by (instance, host, rank, trace) (
            stalltrace_hung and (time() - stalltrace_interval_end_timestamp_seconds < 3 * stalltrace_interval_seconds + 60)
          ) == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Training on {{ $labels.host }} hangs. `stalltrace report` says where.
      # A recorder sees only its own ranks. While any rank of the job is at work, the others may wait for it.
      - alert: AllRanksWait
        expr: >
          min by (trace) (
            stalltrace_waits_for_ranks and (time() - stalltrace_interval_end_timestamp_seconds < 3 * stalltrace_interval_seconds + 60)
          ) == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Every rank of {{ $labels.trace }} waits for another. `stalltrace report` says where.
