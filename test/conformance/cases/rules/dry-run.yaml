about: DryRun neither refuses nor delays, and switching it off enforces the limit.
runsOn: [Nginx, Envoy, Weir]
algorithms: [TokenBucket, LeakyBucket, SlidingWindow]
policies:
  api:
    mode: DryRun
    key: [header.x-user]
    limits: [{requests: 1, period: 1m}]
steps:
  - {send: [{headers: [x-user=a]}], times: 5, pass: all}
  - edit:
      policies:
        api:
          key: [header.x-user]
          limits: [{requests: 1, period: 1m}]
  - {send: [{headers: [x-user=b]}], times: 3, pass: 1}
