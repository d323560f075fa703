about: The application's own attributes combine with those of HTTP.
runsOn: [Weir]
layers: [App]
policies:
  limit:
    key: [app.user, method]
    limits: [{requests: 1, period: 1m}]
steps:
  - send:
      - {app: {user: ann}}
      - {app: {user: bob}}
      - {app: {user: ann}, method: POST}
    pass: all
  - send:
      - {app: {user: ann, tier: free}}
      - {app: {user: ann}, method: POST}
    pass: 0
