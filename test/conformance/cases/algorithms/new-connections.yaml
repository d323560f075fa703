about: A token bucket limits how fast connections are opened.
runsOn: [Nginx, Envoy]
notOn:
  EnvoyGateway: It has no L4 filters.
layers: [L4]
policies:
  edge:
    limits: [{connections: 3, period: 1m}]
steps:
  - {send: [{client: 127.0.1.<n>}], times: 6, pass: 3, status: [0, 429]}
