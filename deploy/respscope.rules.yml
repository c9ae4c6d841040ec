# Alerts for a fleet of `respscope export`, scraped as the job "respscope".
# `report_url` links to the report of an affected host, which needs `export --serve-report`.
groups:
  - name: respscope-findings
    rules:
      - alert: RedisAvoidableWait
        expr: |
          sum by (rule, command, pattern) (rate(respscope_avoidable_wait_seconds_total[10m])) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rule }} on {{ $labels.command }} {{ $labels.pattern }}"
          description: >-
            Clients wait {{ $value | humanizeDuration }} each second for avoidable round trips.
            `respscope report` on one of their hosts shows the fix.
          report_url: >-
            {{ range printf "topk(1, rate(respscope_avoidable_wait_seconds_total{rule=%q,command=%q,pattern=%q}[10m]))" $labels.rule $labels.command $labels.pattern | query }}http://{{ .Labels.instance }}/report{{ end }}

      # A gauge, since increase() misses the first occurrence in a new series.
      - alert: RedisCriticalFinding
        expr: |
          count by (rule, command, pattern) (
            respscope_finding_severity == 2
            and time() - respscope_finding_last_seen_timestamp_seconds < 600
          )
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.rule }} on {{ $labels.command }} {{ $labels.pattern }}"
          description: "Seen on {{ $value }} host(s) in the last 10 minutes."
          report_url: >-
            {{ range printf "topk(1, respscope_finding_last_seen_timestamp_seconds{rule=%q,command=%q,pattern=%q})" $labels.rule $labels.command $labels.pattern | query }}http://{{ .Labels.instance }}/report{{ end }}

      - alert: RedisErrors
        expr: |
          sum by (command) (rate(respscope_command_errors_total[5m])) > 1
          and sum by (command) (rate(respscope_command_errors_total[5m]))
            / sum by (command) (rate(respscope_commands_total[5m])) > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "More than 1% of {{ $labels.command }} calls fail"
          description: "{{ $value | humanize }} errors a second."
          report_url: >-
            {{ range printf "topk(1, rate(respscope_command_errors_total{command=%q}[5m]))" $labels.command | query }}http://{{ .Labels.instance }}/report{{ end }}

      - alert: RedisSlowCommand
        expr: |
          histogram_quantile(0.99,
            sum by (command, le) (rate(respscope_command_duration_seconds_bucket[5m]))) > 0.05
          and sum by (command) (rate(respscope_command_duration_seconds_count[5m])) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.command }} is slow"
          description: "Its 99th percentile is {{ $value | humanizeDuration }}."
          report_url: >-
            {{ range printf "topk(1, rate(respscope_command_duration_seconds_sum{command=%q}[5m]))" $labels.command | query }}http://{{ .Labels.instance }}/report{{ end }}

  - name: respscope-exporters
    rules:
      - alert: RespscopeDown
        expr: up{job="respscope"} == 0 or respscope_capture_running == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "respscope on {{ $labels.instance }} is not capturing"

      - alert: RespscopeDroppingPackets
        expr: |
          rate(respscope_dropped_packets_total[5m])
            / (rate(respscope_packets_total[5m]) + rate(respscope_dropped_packets_total[5m])) > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "respscope on {{ $labels.instance }} cannot keep up"
          description: >-
            {{ $value | humanizePercentage }} of packets are lost, so its counts are too low.
            Narrow the capture with --port or -f.

      # A warning stays exported after its cause has ended, so only new or growing ones fire.
      - alert: RespscopeCaptureWarning
        expr: |
          changes(respscope_capture_warning_events[15m]) > 0
          or (respscope_capture_warning_events unless respscope_capture_warning_events offset 15m)
        labels:
          severity: warning
        annotations:
          summary: "respscope on {{ $labels.instance }} warns of {{ $labels.code }}"
          description: >-
            Findings may be missing. `respscope report` on that host explains the warning.
          report_url: "http://{{ $labels.instance }}/report"

      - alert: RespscopeSeesNoTraffic
        expr: sum without (command) (rate(respscope_commands_total[15m])) == 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "respscope on {{ $labels.instance }} sees no Redis commands"
          description: "Check its interface and port, and whether clients use a Unix socket."
