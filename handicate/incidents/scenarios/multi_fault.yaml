scenarios:
  - id: multi_fault/mf-001
    summary: loss at frontend, CPU at checkout
    sets: [training]
    faults:
      - {kind: loss, target: frontend, targets: callers}
      - {kind: cpu, target: checkout, cause: replicas, targets: backends}
  - id: multi_fault/mf-002
    summary: cart cut off from redis-cart, recommendation short of memory
    sets: [training]
    faults:
      - {kind: partition, target: cart, peers: [redis-cart]}
      - {kind: memory, target: recommendation, cause: wedged}
  - id: multi_fault/mf-003
    summary: wrong DNS everywhere, currency delay
    sets: [training]
    faults:
      - {kind: dns, target: coredns}
      - {kind: delay, target: currency, cause: wedged, targets: backends}
  - id: multi_fault/mf-004
    summary: payment clock skew, corrupt packets at cart
    sets: [training]
    faults:
      - {kind: clock, target: payment, targets: backends}
      - {kind: corrupt, target: cart, targets: backends}
  - id: multi_fault/mf-005
    summary: email disk, checkout delay
    sets: [training]
    faults:
      - {kind: stall, target: email, targets: leaves}
      - {kind: delay, target: checkout, cause: revision}
