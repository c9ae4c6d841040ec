# For `promtool test rules`. Each case has a series that must fire and one that must not.
rule_files: [../../../deploy/respscope.rules.yml]

tests:
  - name: waiting is summed over hosts
    interval: 1m
    input_series:
      - series: respscope_avoidable_wait_seconds_total{instance="a",rule="round-trip-loop",command="GET",pattern="user:*"}
        values: 0+3x40
      - series: respscope_avoidable_wait_seconds_total{instance="b",rule="round-trip-loop",command="GET",pattern="user:*"}
        values: 0+6x40
      - series: respscope_avoidable_wait_seconds_total{instance="a",rule="round-trip-loop",command="GET",pattern="cart:*"}
        values: 0+4.5x40
    alert_rule_test:
      - {eval_time: 15m, alertname: RedisAvoidableWait, exp_alerts: []}
      - eval_time: 30m
        alertname: RedisAvoidableWait
        exp_alerts:
          - exp_labels: {severity: warning, rule: round-trip-loop, command: GET, pattern: "user:*"}
            exp_annotations:
              summary: round-trip-loop on GET user:*
              description: >-
                Clients wait 150ms each second for avoidable round trips.
                `respscope report` on one of their hosts shows the fix.
              report_url: http://b/report

  - name: one critical occurrence fires, and ends
    interval: 1m
    input_series:
      - {series: 'respscope_finding_severity{instance="a",rule="oversized-batch",command="MGET",pattern="a:*"}', values: 2x30}
      - {series: 'respscope_finding_last_seen_timestamp_seconds{instance="a",rule="oversized-batch",command="MGET",pattern="a:*"}', values: 0x30}
      - {series: 'respscope_finding_severity{rule="oversized-batch",command="MGET",pattern="b:*"}', values: 1x30}
      - {series: 'respscope_finding_last_seen_timestamp_seconds{rule="oversized-batch",command="MGET",pattern="b:*"}', values: 0x30}
    alert_rule_test:
      - eval_time: 1m
        alertname: RedisCriticalFinding
        exp_alerts:
          - exp_labels: {severity: critical, rule: oversized-batch, command: MGET, pattern: "a:*"}
            exp_annotations:
              summary: oversized-batch on MGET a:*
              description: Seen on 1 host(s) in the last 10 minutes.
              report_url: http://a/report
      - {eval_time: 11m, alertname: RedisCriticalFinding, exp_alerts: []}

  - name: errors and latency
    interval: 1m
    input_series:
      - {series: 'respscope_commands_total{command="SET"}', values: 0+600x30}
      - {series: 'respscope_command_errors_total{instance="a",command="SET"}', values: 0+120x30}
      - {series: 'respscope_commands_total{command="GET"}', values: 0+60000x30}
      - {series: 'respscope_command_errors_total{command="GET"}', values: 0+120x30}
      - {series: 'respscope_command_duration_seconds_sum{instance="a",command="SET"}', values: 0+90x30}
      - {series: 'respscope_command_duration_seconds_count{command="SET"}', values: 0+600x30}
      - {series: 'respscope_command_duration_seconds_bucket{command="SET",le="0.131072"}', values: 0x30}
      - {series: 'respscope_command_duration_seconds_bucket{command="SET",le="+Inf"}', values: 0+600x30}
      - {series: 'respscope_command_duration_seconds_count{command="GET"}', values: 0+600x30}
      - {series: 'respscope_command_duration_seconds_bucket{command="GET",le="0.001024"}', values: 0+600x30}
      - {series: 'respscope_command_duration_seconds_bucket{command="GET",le="+Inf"}', values: 0+600x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: RedisErrors
        exp_alerts:
          - exp_labels: {severity: warning, command: SET}
            exp_annotations: {summary: More than 1% of SET calls fail, description: 2 errors a second., report_url: "http://a/report"}
      - eval_time: 20m
        alertname: RedisSlowCommand
        exp_alerts:
          - exp_labels: {severity: warning, command: SET}
            exp_annotations: {summary: SET is slow, description: Its 99th percentile is 131.1ms., report_url: "http://a/report"}

  - name: the exporters themselves
    interval: 1m
    input_series:
      - {series: 'up{job="respscope",instance="down"}', values: 0x90}
      - {series: 'up{job="respscope",instance="healthy"}', values: 1x90}
      - {series: 'respscope_packets_total{instance="busy"}', values: 0+900x90}
      - {series: 'respscope_dropped_packets_total{instance="busy"}', values: 0+100x90}
      - {series: 'respscope_packets_total{instance="healthy"}', values: 0+900x90}
      - {series: 'respscope_dropped_packets_total{instance="healthy"}', values: 7x90}
      - {series: 'respscope_commands_total{instance="idle",command="(other)"}', values: 0x90}
      - {series: 'respscope_commands_total{instance="healthy",command="(other)"}', values: 0x90}
      - {series: 'respscope_commands_total{instance="healthy",command="GET"}', values: 0+9x90}
    alert_rule_test:
      - eval_time: 80m
        alertname: RespscopeDown
        exp_alerts:
          - exp_labels: {severity: warning, job: respscope, instance: down}
            exp_annotations: {summary: respscope on down is not capturing}
      - eval_time: 80m
        alertname: RespscopeDroppingPackets
        exp_alerts:
          - exp_labels: {severity: warning, instance: busy}
            exp_annotations:
              summary: respscope on busy cannot keep up
              description: 10% of packets are lost, so its counts are too low. Narrow the capture with --port or -f.
      - eval_time: 80m
        alertname: RespscopeSeesNoTraffic
        exp_alerts:
          - exp_labels: {severity: info, instance: idle}
            exp_annotations:
              summary: respscope on idle sees no Redis commands
              description: Check its interface and port, and whether clients use a Unix socket.

  - name: a capture warning fires while it is new or growing
    interval: 1m
    input_series:
      - {series: 'respscope_capture_warning_events{instance="a",code="lost-packets"}', values: 1+5x60}
      - {series: 'respscope_capture_warning_events{instance="b",code="interface-lost"}', values: _x50 1x10}
      - {series: 'respscope_capture_warning_events{instance="c",code="snap-length"}', values: 9x60}
    alert_rule_test:
      - eval_time: 55m
        alertname: RespscopeCaptureWarning
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, code: lost-packets}
            exp_annotations:
              summary: respscope on a warns of lost-packets
              report_url: http://a/report
              description: Findings may be missing. `respscope report` on that host explains the warning.
          - exp_labels: {severity: warning, instance: b, code: interface-lost}
            exp_annotations:
              summary: respscope on b warns of interface-lost
              report_url: http://b/report
              description: Findings may be missing. `respscope report` on that host explains the warning.
