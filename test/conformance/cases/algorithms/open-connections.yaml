about: At most the count of connections is open, and a closed one frees its place.
runsOn: [Nginx, NginxStream, Envoy/Local]
notOn:
  EnvoyGateway: It has no L4 filters.
layers: [L4]
algorithms: [Concurrency]
policies:
  database:
    limits: [{connections: 2}]
steps:
  - {send: [{client: 127.0.1.<n>}], times: 4, hold: true, pass: 2, status: [0, 429]}
  - release: 1
  - {send: [/], hold: true, eventually: true, pass: 1}
  - {send: [/], pass: 0, status: [0, 429]}
