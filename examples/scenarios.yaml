# Your own service graph and incidents. Try: handicate incidents play disk-full --scenarios examples/scenarios.yaml
builtin: false  # leave out the web shop's 28 scenarios
graph:
  entry: gateway
  services:
    gateway: {calls: [accounts, search]}
    accounts: {calls: [postgres], optional: [mailer]}
    search: {calls: [index]}
    postgres:
    mailer:
    index:
scenarios:
  - id: cascade/disk-full
    summary: postgres runs out of disk
    faults: [{kind: disk, target: postgres, targets: leaves}]
    decoys: [{kind: batch, target: index}]
  - id: multi_fault/bad-friday
    summary: a slow release of search, while accounts is cut off from postgres
    faults:
      - {kind: delay, target: search, cause: revision, severity: 0.8}
      - {kind: partition, target: accounts, peers: [postgres]}
