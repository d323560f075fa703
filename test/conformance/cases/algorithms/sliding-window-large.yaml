about: Above the size of the exact log, a sliding window still passes its count and no more.
runsOn: [Envoy/Global, Weir]
algorithms: [SlidingWindow]
slack: 5m
policies:
  api:
    limits: [{requests: 1100, period: 1h}]
steps:
  - {send: [/], times: 1150, pass: 1100}
