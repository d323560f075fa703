about: At most the count is in flight for each key, the rest get 429, and a finished request frees its place.
reports: [https://github.com/kubernetes/ingress-nginx/issues/2250]
runsOn: [Nginx, Weir/Local]
algorithms: [Concurrency]
policies:
  api:
    key: [header.authorization]
    limits: [{requests: 2}]
steps:
  - {send: [{headers: [authorization=<long>a]}], times: 4, hold: true, pass: 2}
  - {send: [{headers: [authorization=<long>b]}], times: 5, pass: all}
  - {send: [/], times: 3, hold: true, pass: 2}
  - release: 1
  - {send: [{headers: [authorization=<long>a]}], hold: true, eventually: true, pass: 1}
  - {send: [{headers: [authorization=<long>a]}], pass: 0}
