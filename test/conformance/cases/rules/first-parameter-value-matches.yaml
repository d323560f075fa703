about: Of a repeated parameter, the first value is matched.
runsOn: [Nginx, Envoy, Weir]
policies:
  limit:
    when:
      - {attribute: query.plan, operator: In, values: [free]}
    limits: [{requests: 1, period: 1m}]
steps:
  - send:
      - "/?plan=free"
      - "/?plan=free&plan=gold"
    pass: 1
  - send:
      - "/?plan=gold&plan=free"
    pass: all
