about: Each address has its own bucket of new connections.
runsOn: [Nginx, Envoy/Global]
notOn:
  EnvoyGateway: It has no L4 filters.
layers: [L4]
policies:
  edge:
    key: [clientIP]
    limits: [{connections: 2, period: 1m}]
steps:
  - {send: [{client: 127.0.0.3}, {client: 127.0.0.4}], times: 4, pass: 4, status: [0, 429]}
