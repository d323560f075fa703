about: Of a repeated header, the first value is matched.
runsOn: [Nginx, Envoy, Weir]
policies:
  limit:
    when:
      - {attribute: header.x-plan, operator: In, values: [free]}
    limits: [{requests: 1, period: 1m}]
steps:
  - send:
      - {headers: [x-plan=free]}
      - {headers: [x-plan=free, x-plan=gold]}
    pass: 1
  - send:
      - {headers: [x-plan=gold, x-plan=free]}
    pass: all
