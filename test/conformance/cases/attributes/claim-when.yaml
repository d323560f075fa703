about: A claim is read from the verified token, never from a header.
runsOn: [Envoy, Weir]
notOn:
  EnvoyGateway: It files claims under a name that Weir does not know, so they are rejected.
policies:
  limit:
    when:
      - {attribute: claim.plan, operator: In, values: [free]}
    limits: [{requests: 1, period: 1m}]
steps:
  - send:
      - {claims: {plan: free}}
      - {claims: {plan: free, sub: ann}}
    pass: 1
  - send:
      - {claims: {plan: gold}}
      - {headers: [plan=free]}
      - /
    pass: all
