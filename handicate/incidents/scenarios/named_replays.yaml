# Loose analogies of public incidents. None reconstructs what happened at the company that it is named after.
scenarios:
  - id: named_replays/hist-cloudflare-2019
    summary: a release with a runaway regex pins frontend's CPU
    sets: [training, eval, leaderboard]
    faults: [{kind: cpu, target: frontend, cause: revision, causes: [revision], severity: 0.9}]
    decoys: [{kind: surge, target: frontend}]
  - id: named_replays/hist-aws-s3-2017
    summary: a mistyped change scales productcatalog to 0
    sets: [training]
    faults: [{kind: down, target: productcatalog, targets: backends}]
  - id: named_replays/hist-github-2018
    summary: redis-cart fails over in a loop
    sets: [training, eval, leaderboard]
    faults: [{kind: failover, target: redis-cart, cause: revision, targets: leaves}]
  - id: named_replays/hist-datadog-2023
    summary: a node update breaks name resolution
    sets: [training]
    faults: [{kind: lookup, target: coredns, cause: node, causes: [node]}]
  - id: named_replays/hist-discord-2022
    summary: a stampede on cart after redis-cart restarts
    sets: [training, eval]
    faults: [{kind: stampede, target: cart, targets: backends}]
    decoys: [{kind: restart, target: redis-cart}]
  - id: named_replays/hist-fastly-2021
    summary: a config change makes frontend fail most requests
    sets: [unseen]
    faults: [{kind: config, target: frontend, severity: 0.85, targets: callers}]
  - id: named_replays/hist-facebook-bgp-2021
    summary: a network change cuts the shop off from cluster DNS
    sets: [unseen]
    faults: [{kind: isolation, target: coredns, targets: [coredns, cart, checkout]}]
  - id: named_replays/hist-slack-2022
    summary: duplicate packets at frontend, delay at checkout
    sets: [unseen]
    faults: [{kind: delay, target: checkout, cause: wedged, targets: backends}]
    decoys: [{kind: duplicates, target: frontend}]
  - id: named_replays/hist-azure-dns-2019
    summary: stale DNS for checkout, cart and currency
    sets: [unseen]
    faults: [{kind: dns, target: frontend, peers: [checkout, cart, currency]}]
  - id: named_replays/hist-knight-capital-2012
    summary: an old checkout build takes part of the traffic
    sets: [unseen]
    faults: [{kind: old_build, target: checkout, targets: backends}]
