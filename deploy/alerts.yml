# Prometheus alert rules. They need no particular job label.
groups:
  - name: deadpan
    rules:
      - alert: DeadpanNoWorker
        expr: absent(deadpan_assigned_partitions) or sum(deadpan_assigned_partitions) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker holds a partition. The last line of a worker's log says why it stopped.

      - alert: DeadpanStalled
        expr: deadpan_seconds_since_progress > 120 and on (instance) sum by (instance) (deadpan_lag_records) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has posts waiting and is finishing none. Check the brokers and the registry."

      - alert: DeadpanTopicPaused
        expr: max by (topic, reason) (deadpan_topic_paused) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topic }} is paused ({{ $labels.reason }}). Other topics go on. Run deadpan check."

      - alert: DeadpanRestarting
        expr: changes(process_start_time_seconds[30m]) > 3 and on (instance) last_over_time(deadpan_assigned_partitions[30m])
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps exiting. Nothing is lost, but nothing moves until the cause is fixed."

      - alert: DeadpanFallingBehind
        expr: >-
          sum by (topic) (deadpan_lag_records) > 10000
          and sum by (topic) (deadpan_lag_records) > sum by (topic) (deadpan_lag_records offset 10m)
          unless max by (topic) (deadpan_topic_paused) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Lag on {{ $labels.topic }} keeps growing. Add workers, up to one for each partition."

      - alert: DeadpanDeadLetters
        expr: >-
          sum by (topic) (rate(deadpan_records_total{outcome="bad"}[10m]))
          / sum by (topic) (rate(deadpan_records_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.topic }} is dead-lettered. Run deadpan check."

      - alert: DeadpanPolarityOutOfScale
        expr: >-
          sum by (topic) (rate(deadpan_polarity_out_of_scale_total[10m]))
          / sum by (topic) (rate(deadpan_records_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Posts of {{ $labels.topic }} get no corrected polarity. Check its polarity scale."

      - alert: DeadpanInvertRateDrift
        # Twice or half of yesterday's share, on a route with enough traffic for the share to mean something.
        expr: >-
          abs(log2(
            (sum by (route) (rate(deadpan_flags_total{action="invert"}[1h])) / sum by (route) (rate(deadpan_flags_total[1h])))
            / (sum by (route) (rate(deadpan_flags_total{action="invert"}[1h] offset 1d))
               / sum by (route) (rate(deadpan_flags_total[1h] offset 1d)))
          )) > 1
          and sum by (route) (increase(deadpan_flags_total[1h])) > 5000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The share of {{ $labels.route }} posts that are inverted has doubled or halved since yesterday."

      - alert: DeadpanReloadFailed
        expr: increase(deadpan_reloads_total{result="failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused new bundles and serves the old ones. It would not start with them."

      - alert: DeadpanReviewDropped
        expr: increase(deadpan_review_dropped_total[15m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The review topic takes no writes from {{ $labels.instance }}. Flags are not affected."

      - alert: DeadpanCandidateFailing
        expr: increase(deadpan_candidate_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The candidate raises on {{ $labels.instance }}. Flags are not affected, but do not roll it out."

      - alert: DeadpanRedisMisses
        expr: sum(rate(deadpan_redis_total{event=~".*_misses"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Redis is down or slow. Kafka has every flag, but look-ups in Redis will miss some.
