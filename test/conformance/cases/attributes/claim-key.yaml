about: Each value of a claim has its own counter.
runsOn: [Envoy, Weir]
notOn:
  EnvoyGateway: It files claims under a name that Weir does not know, so they are rejected.
policies:
  limit:
    key: [claim.sub]
    limits: [{requests: 1, period: 1m}]
steps:
  - send:
      - {claims: {sub: ann}}
      - {claims: {sub: bob}}
      - /
    pass: all
  - send:
      - {claims: {sub: ann, plan: gold}}
      - {claims: {plan: gold}}
    pass: 0
