# For `promtool test rules`. The server "bad" has each fault, and "good" comes close to it.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="j",instance="bad"}', values: 1 0x60}
      - {series: 'croupier_read_only{job="j",instance="bad"}', values: 0 stale}
      - {series: 'up{job="j",instance="good"}', values: 1x56 0x3}
      - {series: 'croupier_read_only{job="j",instance="good"}', values: 0x56 stale}
      - {series: 'up{job="another program",instance="bad"}', values: 0x60}
    alert_rule_test:
      - alertname: CroupierServerDown
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: bad}
            exp_annotations: {summary: bad does not answer.}

  - interval: 1m
    input_series:
      - {series: 'croupier_errors_total{instance="first",code="DATA_LOSS"}', values: _x170 1x10}
      - {series: 'croupier_errors_total{instance="again",code="DATA_LOSS"}', values: 1x170 2x10}
      - {series: 'croupier_errors_total{instance="good",code="DATA_LOSS"}', values: 1x110 _x20 1x50}
      - {series: 'croupier_errors_total{instance="good",code="NOT_FOUND"}', values: 0+1x180}
    alert_rule_test:
      - alertname: CroupierDataLoss
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: critical, instance: first}
            exp_annotations: {summary: first has met damaged data.}
          - exp_labels: {severity: critical, instance: again}
            exp_annotations: {summary: again has met damaged data.}

  - interval: 1m
    input_series:
      - {series: 'croupier_rocksdb_background_errors{instance="bad"}', values: 0x20 1x10}
      - {series: 'croupier_rocksdb_background_errors{instance="good"}', values: 1x30}
      - {series: 'croupier_rocksdb_is_write_stopped{instance="stopped"}', values: 1x30}
      - {series: 'croupier_rocksdb_disk_free_bytes{instance="bad"}', values: 2147483648x30}
      - {series: 'croupier_rocksdb_total_sst_files_size{instance="bad"}', values: 3e10x30}
      - {series: 'croupier_rocksdb_disk_free_bytes{instance="small"}', values: 1048576x30}
      - {series: 'croupier_rocksdb_disk_free_bytes{instance="good"}', values: 2147483648x30}
      - {series: 'croupier_rocksdb_total_sst_files_size{instance="good"}', values: 2e10x30}
    alert_rule_test:
      - alertname: CroupierStorageFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: bad cannot write to its disk.}
          - exp_labels: {severity: critical, instance: stopped}
            exp_annotations: {summary: stopped cannot write to its disk.}
      - alertname: CroupierDiskNearlyFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: bad has 2GiB free.}
          - exp_labels: {severity: warning, instance: small}
            exp_annotations: {summary: small has 1MiB free.}

  - interval: 1m
    input_series:
      - {series: 'croupier_replica_connected{instance="cut"}', values: 0x30}
      - {series: 'croupier_replica_lag_seconds{instance="cut"}', values: 0+60x30}
      - {series: 'croupier_replica_connected{instance="bad"}', values: 1x30}
      - {series: 'croupier_replica_lag_seconds{instance="bad"}', values: 400x30}
      - {series: 'croupier_replica_connected{instance="good"}', values: 1x27 0x2}
      - {series: 'croupier_replica_lag_seconds{instance="good"}', values: 200x30}
    alert_rule_test:
      - alertname: CroupierReplicaDisconnected
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: cut}
            exp_annotations: {summary: cut is not following its primary.}
      - alertname: CroupierReplicaBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: bad is 6m 40s behind its primary.}

  - interval: 1m
    input_series:
      - {series: 'croupier_window_demand_bytes{instance="bad"}', values: 80x30}
      - {series: 'croupier_cache_budget_bytes{instance="bad"}', values: 100x30}
      - {series: 'croupier_window_demand_bytes{instance="good"}', values: 75x30}
      - {series: 'croupier_cache_budget_bytes{instance="good"}', values: 100x30}
      - {series: 'croupier_errors_total{instance="bad",method="Authenticate"}', values: 0+1x30}
      - {series: 'croupier_errors_total{instance="good",method="Authenticate"}', values: 1x27 9x2}
    alert_rule_test:
      - alertname: CroupierCacheCrowded
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: The windows on bad would take 80% of its cache.}
      - alertname: CroupierTokensRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: bad keeps refusing tokens.}

  - interval: 1m
    input_series:
      - {series: 'croupier_rank_time_share{run_id="a",rank="0",activity="waiting"}', values: 0.5x30}
      - {series: 'croupier_rank_time_share{run_id="a",rank="1",activity="waiting"}', values: 0x30}
      - {series: 'croupier_rank_time_share{run_id="b",rank="0",activity="waiting"}', values: 0.1x30}
      - {series: 'croupier_rank_time_share{run_id="b",rank="0",activity="stepping"}', values: 0.9x30}
      - {series: 'croupier_rank_slowest{run_id="a",rank="0"}', values: 1x30}
      - {series: 'croupier_rank_slowest{run_id="b",rank="0"}', values: 0x20 1x9}
    alert_rule_test:
      - alertname: CroupierJobWaitsForData
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, run_id: a}
            exp_annotations: {summary: The run a waits for data 25% of the time.}
      - alertname: CroupierSlowRank
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, run_id: a, rank: "0"}
            exp_annotations: {summary: Rank 0 holds up the run a.}
