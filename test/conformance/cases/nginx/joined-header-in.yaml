about: A header that only begins with a value is not In it, and so is not exempt.
runsOn: [Nginx, Weir]
notOn:
  Envoy: The case pins a difference of nginx.
policies:
  exempting:
    when: [{attribute: header.x-plan, operator: NotIn, values: [gold]}, {attribute: path, operator: In, values: [/a]}]
    limits: [{requests: 1, period: 1m}]
  selecting:
    when: [{attribute: header.x-plan, operator: In, values: [gold]}, {attribute: path, operator: In, values: [/b]}]
    limits: [{requests: 1, period: 1m}]
steps:
  - {send: [{target: /a, headers: ["x-plan=gold, x"]}], times: 2, pass: 1}
  - send: [{target: /b, headers: ["x-plan=gold, x"]}]
    times: 2
    pass: all
    differs:
      Nginx: {pass: 1, because: "nginx cannot tell this from a repeated header, whose first value would match."}
