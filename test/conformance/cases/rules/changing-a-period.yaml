about: A longer period hands out no fresh allowance.
runsOn: [Nginx, Envoy, Weir]
algorithms: [TokenBucket, FixedWindow, SlidingWindow]
policies:
  api:
    key: [header.x-user]
    limits: [{requests: 4, period: 1m}]
steps:
  - {send: [{headers: [x-user=a]}], times: 5, pass: 4}
  - edit:
      policies:
        api:
          key: [header.x-user]
          limits: [{requests: 4, period: 2m}]
  - send: [{headers: [x-user=a]}]
    times: 5
    pass: 0
    differs:
      Envoy/Local: {pass: 4, because: Envoy refills a local filter's buckets whenever its configuration changes.}
