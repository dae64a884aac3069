groups:
  - name: handicate
    rules:
      - alert: HandicateRunFailed
        expr: handicate_run_phase{phase="Failed"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has failed. `kubectl describe` says why."
      - alert: HandicateStepWaiting
        # Without the reason, which flips between ErrImagePull and ImagePullBackOff.
        expr: time() - min by (namespace, name, step) (handicate_run_step_waiting_timestamp_seconds) > 30 * 60
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.step }} pod of {{ $labels.namespace }}/{{ $labels.name }} has not started in 30 minutes."
      - alert: HandicateRunBlocked
        expr: max by (namespace, name) (handicate_run_blocked{reason!="StepWaiting"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has been unable to go on for 30 minutes."
      - alert: HandicateRoundSlow
        expr: time() - handicate_run_attempt_start_timestamp_seconds > 24 * 3600
        labels: {severity: info}
        annotations:
          summary: "A round of {{ $labels.namespace }}/{{ $labels.name }} has run for over a day."
      - alert: HandicateOperatorErrors
        expr: increase(handicate_reconcile_errors_total[15m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The Handicate operator keeps failing. Its log says why.
      - alert: HandicateOperatorDown
        expr: absent(handicate_reconcile_errors_total)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No Handicate operator is reporting, so no round will start.
