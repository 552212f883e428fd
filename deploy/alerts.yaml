# Prometheus alert rules. They assume that the nodes are scraped as the job `idmint`.
# The label biz="*" stands for all of a node's bizs beyond its first 200, and has their worst value.
groups:
  - name: idmint
    rules:
      - alert: IdmintDown
        expr: up{job="idmint"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: IdmintNoNodeServes
        expr: max by (job, generator) (idmint_serving) == 0 or max by (job) (up{job="idmint"}) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "No node can issue {{ with $labels.generator }}{{ . }} {{ end }}IDs. Run `idmint doctor`."
      - alert: IdmintRequestsFail
        expr: >-
          sum by (job) (rate(idmint_requests_total{code=~"store_unavailable|unverified|no_worker|clock_.*|exhausted|internal"}[5m]))
          / sum by (job) (rate(idmint_requests_total[5m])) > 0.01
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail, before any retry by nginx."
      - alert: IdmintSlow
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(idmint_request_duration_seconds_bucket{route!~"/admin.*|/metrics"}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Requests wait on {{ $labels.instance }}. Look for a slow database, or a max_step that is too small."
      - alert: IdmintRunningDry
        expr: idmint_biz_buffer_seconds < 300 and on (instance) idmint_alarms{kind=~"database_down|reserve_failing"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reserve, and biz {{ $labels.biz }} runs out in {{ $value | humanizeDuration }}."
      - alert: IdmintWorkerWindowEnding
        expr: idmint_worker_window_seconds < 300 and on (instance) idmint_alarms{kind="registry_down"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the registry, and its snowflake IDs stop in {{ $value | humanizeDuration }}."
      - alert: IdmintNearCeiling
        expr: min by (job, biz) (idmint_biz_headroom_ratio) <= 0.2
        labels: {severity: warning}
        annotations:
          summary: "Biz {{ $labels.biz }} has {{ $value | humanizePercentage }} of its numbers left. Widen the column, and raise its ceiling."
      - alert: IdmintCeilingSoon
        expr: min by (job, biz) (idmint_biz_headroom_seconds) < 30 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Biz {{ $labels.biz }} reaches its ceiling in {{ $value | humanizeDuration }}. Widen the column, and raise its ceiling."
      - alert: IdmintAlarmsLost
        expr: increase(idmint_alarm_deliveries_failed_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The webhook did not take alarms from {{ $labels.instance }}. Its log has the cause."
      - alert: IdmintReloadFailed
        expr: increase(idmint_reloads_failed_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still uses an old secret or certificate. Its log has the cause."
      - alert: IdmintClockStepped
        expr: increase(idmint_clock_events_total{tier=~"refuse|offline"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} stepped back by over a second. Check NTP."
      - alert: IdmintIDsAtRisk
        expr: idmint_alarms{kind=~"database_rewound|registry_changed|exhausted"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has the alarm {{ $labels.kind }}. See the runbook."
      - alert: IdmintAlarm
        expr: idmint_alarms{kind!~"database_rewound|registry_changed|exhausted|near_ceiling"} > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has the alarm {{ $labels.kind }}. See the runbook."
