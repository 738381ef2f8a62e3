# Prometheus's alert rules for Croupier. docs/guides/monitoring.md says what to do about each.
groups:
  - name: croupier
    rules:
      # A target is known to be Croupier's by what it has served, so any name of a job will do.
      - alert: CroupierServerDown
        expr: up == 0 and on (job, instance) count_over_time(croupier_read_only[1d])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: CroupierDataLoss
        # A counter of errors appears with its first error, which `increase` would miss.
        expr: |
          sum by (job, instance) (
            increase(croupier_errors_total{code="DATA_LOSS"}[1h]) > 0
            or croupier_errors_total{code="DATA_LOSS"}
              unless last_over_time(croupier_errors_total{code="DATA_LOSS"}[1d] offset 1h)
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has met damaged data."

      - alert: CroupierStorageFailing
        expr: increase(croupier_rocksdb_background_errors[15m]) > 0 or croupier_rocksdb_is_write_stopped == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its disk."

      - alert: CroupierDiskNearlyFull
        expr: |
          croupier_rocksdb_disk_free_bytes < 2^30
          or croupier_rocksdb_disk_free_bytes < croupier_rocksdb_total_sst_files_size / 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B free."

      - alert: CroupierReplicaDisconnected
        expr: croupier_replica_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not following its primary."

      - alert: CroupierReplicaBehind
        expr: croupier_replica_lag_seconds > 300 and croupier_replica_connected == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind its primary."

      - alert: CroupierCacheCrowded
        expr: croupier_window_demand_bytes / croupier_cache_budget_bytes > 0.75
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The windows on {{ $labels.instance }} would take {{ $value | humanizePercentage }} of its cache."

      - alert: CroupierJobWaitsForData
        expr: avg by (job, run_id) (croupier_rank_time_share{activity="waiting"}) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The run {{ $labels.run_id }} waits for data {{ $value | humanizePercentage }} of the time."

      - alert: CroupierSlowRank
        expr: croupier_rank_slowest == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Rank {{ $labels.rank }} holds up the run {{ $labels.run_id }}."

      - alert: CroupierTokensRefused
        expr: sum by (job, instance) (rate(croupier_errors_total{method="Authenticate"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing tokens."
