# For `promtool test rules`. Time starts at 0.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'handicate_reconcile_errors_total', values: '0+0x60'}
      - {series: 'handicate_run_phase{namespace="a",name="fine",phase="Failed"}', values: '0+0x60'}
      - {series: 'handicate_run_phase{namespace="a",name="bad",phase="Failed"}', values: '1+0x60'}
      - {series: 'handicate_run_step_waiting_timestamp_seconds{namespace="a",name="stuck",step="train",reason="Unschedulable"}', values: '0+0x60'}
      - {series: 'handicate_run_blocked{namespace="a",name="stuck",reason="StepWaiting"}', values: '1+0x60'}
      - {series: 'handicate_run_blocked{namespace="a",name="cut-off",reason="KubeflowUnavailable"}', values: '1+0x60'}
      - {series: 'handicate_run_attempt_start_timestamp_seconds{namespace="a",name="slow"}', values: '-84600+0x60'}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="HandicateRunFailed",name="bad"}', value: 1}
          - {labels: '{alertname="HandicateStepWaiting",name="stuck"}', value: 1}
          - {labels: '{alertname="HandicateRunBlocked",name="cut-off"}', value: 1}
          - {labels: '{alertname="HandicateRoundSlow",name="slow"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'handicate_reconcile_errors_total', values: '0+1x30'}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{alertname="HandicateOperatorErrors"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 55m
        exp_samples: [{labels: '{alertname="HandicateOperatorDown"}', value: 1}]
