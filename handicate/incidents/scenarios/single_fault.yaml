scenarios:
  - id: single_fault/sf-001
    summary: cart pods keep dying
    sets: [training, eval, leaderboard]
    faults: [{kind: crash, target: cart, cause: revision}]
  - id: single_fault/sf-002
    summary: payment CPU saturated
    sets: [training, eval, leaderboard]
    faults: [{kind: cpu, target: payment, cause: replicas}]
  - id: single_fault/sf-003
    summary: checkout runs out of memory
    sets: [training, eval]
    faults: [{kind: oom, target: checkout, cause: revision}]
  - id: single_fault/sf-004
    summary: 50% packet loss at frontend
    sets: [training, eval]
    faults: [{kind: loss, target: frontend, severity: 0.5}]
  - id: single_fault/sf-005
    summary: cart cut off from redis-cart
    sets: [training, eval]
    faults: [{kind: partition, target: cart, peers: [redis-cart]}]
  - id: single_fault/sf-006
    summary: checkout gets wrong DNS answers for payment
    sets: [training, leaderboard]
    faults: [{kind: dns, target: checkout, peers: [payment]}]
  - id: single_fault/sf-007
    summary: email's disk is full
    sets: [training]
    faults: [{kind: disk, target: email}]
  - id: single_fault/sf-008
    summary: payment's clock is 10 minutes ahead
    sets: [training]
    faults: [{kind: clock, target: payment, severity: 0.5}]
