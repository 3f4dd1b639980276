# For Prometheus's rule_files. The thresholds are starting points.
groups:
  - name: regionstat-agent
    rules:
      - alert: RegionstatTargetDown
        expr: regionstat_target_up == 0 or regionstat_target_age_seconds > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} on {{ $labels.instance }} is not being measured; the agent's log says why"
      - alert: RegionstatConfigRefused
        expr: regionstat_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its configuration, and runs on with the earlier one"
      - alert: RegionstatRegionNotMeasured
        expr: regionstat_region_refused == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.region }} on {{ $labels.instance }} is not measured: {{ $labels.reason }}"
      - alert: RegionstatLosingMeasurements
        expr: rate(regionstat_target_lost_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} on {{ $labels.instance }} drops measurements; regionstat_lost_total has the reasons"
      - alert: RegionstatEstimatesUncertain
        expr: rate(regionstat_region_uncertain_seconds_total[5m]) > 0.5
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "The rates of {{ $labels.region }} on {{ $labels.instance }} are only lower bounds; a larger overhead may help"
      - alert: RegionstatOverBudget
        expr: |
          sum without (part) (rate(regionstat_overhead_seconds_total[5m]))
            / rate(regionstat_overhead_base_seconds_total[5m])
          > 1.5 * regionstat_overhead_budget_ratio
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Measuring {{ $labels.target }} on {{ $labels.instance }} costs {{ $value | humanizePercentage }}"
  - name: regionstat-regions
    rules:
      - alert: RegionWaitsForDisk
        expr: |
          rate(regionstat_region_major_faults_total[5m]) / rate(regionstat_region_calls_total[5m]) > 0.1
          and rate(regionstat_region_calls_total[5m]) > 1
          unless rate(regionstat_region_uncertain_seconds_total[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.region }} on {{ $labels.instance }} takes {{ $value | printf \"%.2f\" }} major faults a call"
      - alert: RegionSlowerThanYesterday
        expr: |
          histogram_quantile(0.99, sum by (target, region, le) (rate(regionstat_region_duration_seconds_bucket[10m])))
          > 3 * histogram_quantile(0.99, sum by (target, region, le) (rate(regionstat_region_duration_seconds_bucket[10m] offset 1d)))
          and sum by (target, region) (rate(regionstat_region_calls_total[10m])) > 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "The p99 of {{ $labels.region }} in {{ $labels.target }} has tripled in a day, to {{ $value | humanizeDuration }}"
