about: Changing maxKeys keeps what was used.
runsOn: [Nginx, Weir]
notOn:
  Envoy: The case pins a difference of nginx.
policies:
  limit: {key: [clientIP], maxKeys: 10000, limits: [{requests: 1, period: 1m}]}
steps:
  - {send: [/], times: 2, pass: 1}
  - edit:
      policies:
        limit: {key: [clientIP], maxKeys: 20000, limits: [{requests: 1, period: 1m}]}
  - send: [/]
    times: 2
    pass: 0
    differs:
      Nginx: {pass: 1, because: nginx makes a new zone when the size changes.}
