about: At most the count passes in any span of the period; each request frees its place one period later.
runsOn: [Envoy/Global, Weir]
algorithms: [SlidingWindow]
slack: 700ms
policies:
  api:
    limits: [{requests: 3, period: 2s}]
steps:
  - {send: [/], pass: 1}
  - wait: 1200ms
  - {send: [/], times: 4, pass: 2}
  - wait: 850ms
  - {send: [/], times: 4, pass: 1}
  - wait: 1200ms
  - {send: [/], times: 4, pass: 2}
