about: Contains looks at the first value of a repeated header only.
runsOn: [Envoy, Weir]
notOn:
  Nginx: nginx joins the values from 1.23 on, and not before. The renderer's specs pin both.
policies:
  limit:
    when: [{attribute: header.x-tag, operator: Contains, values: [bot]}]
    limits: [{requests: 1, period: 1m}]
steps:
  - {send: [{headers: [x-tag=bot]}, {headers: [x-tag=bot, x-tag=other]}], pass: 1}
  - send: [{headers: [x-tag=other, x-tag=bot]}]
    pass: 1
    differs:
      Envoy/Local: {pass: 0, because: Envoy joins the values with commas before it compares them.}
