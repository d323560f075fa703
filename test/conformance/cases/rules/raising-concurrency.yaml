about: Requests in flight still count after their limit is raised, and still free their places.
runsOn: [Nginx, Weir/Local]
algorithms: [Concurrency]
policies:
  api:
    limits: [{requests: 2}]
steps:
  - {send: [/], times: 3, hold: true, pass: 2}
  - edit:
      policies:
        api:
          limits: [{requests: 3}]
  - {send: [/], times: 3, hold: true, pass: 1}
  - release: 1
  - {send: [/], hold: true, eventually: true, pass: 1}
  - {send: [/], pass: 0}
