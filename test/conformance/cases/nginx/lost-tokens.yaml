about: A request refused for concurrency spends no token.
runsOn: [Nginx, Weir/Local]
notOn:
  Envoy: The case pins a difference of nginx.
policies:
  rate:
    limits: [{requests: 2, period: 1m}]
  slots:
    algorithm: Concurrency
    when: [{attribute: path, operator: In, values: [/slow]}]
    limits: [{requests: 1}]
steps:
  - {send: [/slow], times: 2, hold: true, pass: 1}
  - send: [/]
    pass: 1
    differs:
      Nginx: {pass: 0, because: limit_req runs before limit_conn and gives nothing back.}
