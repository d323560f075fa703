about: The burst is accepted at once and leaves evenly.
runsOn: [Nginx, Weir]
algorithms: [LeakyBucket]
slack: 900ms
policies:
  api:
    limits: [{requests: 1, period: 1s, burst: 3}]
steps:
  - {send: [/], times: 6, atOnce: true, pass: 3, spacing: 1s}
