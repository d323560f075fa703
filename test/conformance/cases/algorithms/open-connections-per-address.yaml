about: Each address has its own count of open connections, and an exempt one has none.
runsOn: [Nginx, NginxStream]
layers: [L4]
algorithms: [Concurrency]
policies:
  database:
    key: [clientIP]
    when:
      - {attribute: clientIP, operator: NotIn, values: [127.0.9.0/24]}
      - {attribute: port, operator: In, values: [<port>]}
    limits: [{connections: 2}]
steps:
  - {send: [{client: 127.0.0.3}, {client: 127.0.0.4}], times: 3, hold: true, pass: 4, status: [0, 429]}
  - {send: [{client: 127.0.9.1}, {client: 127.0.0.3, otherPort: true}], times: 3, hold: true, pass: all}
