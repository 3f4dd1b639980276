# For `promtool test rules`. For each alert, one instance is in trouble and "well" is not.
rule_files: [../../user/share/prometheus/regionstat-rules.yml]
evaluation_interval: 5m
tests:
  - interval: 1m
    input_series:
      - {series: 'regionstat_target_up{instance="down"}', values: 0x1500}
      - {series: 'regionstat_target_up{instance="well"}', values: 1x1500}
      - {series: 'regionstat_target_age_seconds{instance="stuck"}', values: 0+60x1500}
      - {series: 'regionstat_target_age_seconds{instance="well"}', values: 8x1500}
      - {series: 'regionstat_config_last_reload_successful{instance="typo"}', values: 0x1500}
      - {series: 'regionstat_config_last_reload_successful{instance="well"}', values: 1x1500}
      - {series: 'regionstat_region_refused{instance="renamed"}', values: 1x1500}
      - {series: 'regionstat_region_uncertain_seconds_total{instance="unsure"}', values: 0+60x1500}
      - {series: 'regionstat_region_uncertain_seconds_total{instance="well"}', values: 0+1x1500}
      - {series: 'regionstat_target_lost_total{instance="losing"}', values: 0+1x1500}
      - {series: 'regionstat_target_lost_total{instance="well"}', values: 7x1500}
      - {series: 'regionstat_overhead_seconds_total{instance="expensive",part="probes"}', values: 0+0.6x1500}
      - {series: 'regionstat_overhead_seconds_total{instance="expensive",part="hooks"}', values: 0+0.6x1500}
      - {series: 'regionstat_overhead_seconds_total{instance="well",part="probes"}', values: 0+0.6x1500}
      - {series: 'regionstat_overhead_base_seconds_total{instance="expensive"}', values: 0+60x1500}
      - {series: 'regionstat_overhead_base_seconds_total{instance="well"}', values: 0+60x1500}
      - {series: 'regionstat_overhead_budget_ratio{instance="expensive"}', values: 0.01x1500}
      - {series: 'regionstat_overhead_budget_ratio{instance="well"}', values: 0.01x1500}
      - {series: 'regionstat_region_calls_total{instance="paging",region="slower"}', values: 0+600x1500}
      - {series: 'regionstat_region_calls_total{instance="well",region="steady"}', values: 0+600x1500}
      - {series: 'regionstat_region_major_faults_total{instance="paging",region="slower"}', values: 0+300x1500}
      - {series: 'regionstat_region_major_faults_total{instance="well",region="steady"}', values: 0+6x1500}
      - {series: 'regionstat_region_duration_seconds_bucket{region="slower",le="0.001"}', values: 0+600x999 600000x500}
      - {series: 'regionstat_region_duration_seconds_bucket{region="slower",le="0.01"}', values: 0+600x1500}
      - {series: 'regionstat_region_duration_seconds_bucket{region="slower",le="+Inf"}', values: 0+600x1500}
      - {series: 'regionstat_region_duration_seconds_bucket{region="steady",le="0.001"}', values: 0+600x1500}
      - {series: 'regionstat_region_duration_seconds_bucket{region="steady",le="+Inf"}', values: 0+600x1500}
    promql_expr_test:
      - expr: sum by (alertname, instance, region) (ALERTS{alertstate="firing"})
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="RegionstatTargetDown",instance="down"}', value: 1}
          - {labels: '{alertname="RegionstatTargetDown",instance="stuck"}', value: 1}
          - {labels: '{alertname="RegionstatConfigRefused",instance="typo"}', value: 1}
          - {labels: '{alertname="RegionstatRegionNotMeasured",instance="renamed"}', value: 1}
          - {labels: '{alertname="RegionstatLosingMeasurements",instance="losing"}', value: 1}
          - {labels: '{alertname="RegionstatEstimatesUncertain",instance="unsure"}', value: 1}
          - {labels: '{alertname="RegionstatOverBudget",instance="expensive"}', value: 1}
          - {labels: '{alertname="RegionWaitsForDisk",instance="paging",region="slower"}', value: 1}
          - {labels: '{alertname="RegionSlowerThanYesterday",region="slower"}', value: 1}
