about: The application's own attributes select requests.
runsOn: [Weir]
layers: [App]
policies:
  limit:
    when:
      - {attribute: app.tier, operator: NotIn, values: [enterprise]}
    limits: [{requests: 1, period: 1m}]
steps:
  - send:
      - {app: {tier: free}}
      - /
      - {headers: [tier=enterprise]}
    pass: 1
  - send:
      - {app: {tier: enterprise}}
      - {app: {tier: enterprise}}
    pass: all
