about: The default burst is what drains in one second, and at least 1.
runsOn: [Nginx, Weir]
algorithms: [LeakyBucket]
slack: 450ms
policies:
  api:
    limits:
      - {name: slow, requests: 6, period: 1m, when: [{attribute: path, operator: In, values: [/slow]}]}
      - {name: fast, requests: 120, period: 1m, when: [{attribute: path, operator: In, values: [/fast]}]}
steps:
  - {send: [/slow], times: 3, pass: 1}
  - {send: [/fast], times: 4, atOnce: true, pass: 2, spacing: 500ms}
