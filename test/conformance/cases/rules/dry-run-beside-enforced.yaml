about: A DryRun policy that is over its limit does not weaken an enforced one.
runsOn: [Envoy, Weir]
notOn:
  Nginx: Dry run is a setting of the whole server, so the DryRun policy is Conflicted and left out.
policies:
  trial:
    mode: DryRun
    limits: [{requests: 1, period: 1m}]
  api:
    limits: [{requests: 3, period: 1m}]
steps:
  - {send: [/], times: 6, pass: 3}
