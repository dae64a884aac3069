scenarios:
  - id: cascade/cs-001
    summary: currency delayed by 2 s
    sets: [training, eval, leaderboard]
    faults: [{kind: delay, target: currency, cause: wedged, severity: 0.5, targets: leaves}]
  - id: cascade/cs-002
    summary: redis-cart cut off from everything
    sets: [training, eval, leaderboard]
    faults: [{kind: isolation, target: redis-cart, targets: leaves}]
  - id: cascade/cs-003
    summary: recommendation CPU saturated
    sets: [training, eval]
    faults: [{kind: cpu, target: recommendation, cause: replicas, targets: backends}]
  - id: cascade/cs-004
    summary: email's disk full, so it stalls
    sets: [training]
    faults: [{kind: stall, target: email, targets: leaves}]
  - id: cascade/cs-005
    summary: cart slow and short of memory
    sets: [training]
    faults: [{kind: memory, target: cart, cause: revision, targets: backends}]
    decoys: [{kind: cache, target: redis-cart}]
