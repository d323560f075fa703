about: A request that one limit on concurrency refuses keeps no place in another.
reports: [https://github.com/envoyproxy/ratelimit/issues/1060]
runsOn: [Nginx, Weir/Local]
algorithms: [Concurrency]
policies:
  api:
    key: [header.x-user]
    limits:
      - {name: site, requests: 3, shared: true}
      - {name: user, requests: 1}
steps:
  - {send: [{headers: [x-user=a]}], times: 10, hold: true, pass: 1}
  - {send: [{headers: [x-user=<n>]}], times: 3, hold: true, pass: 2}
