about: With its store stalled, Allow admits everyone without waiting for it.
reports:
  - https://github.com/envoyproxy/gateway/issues/6487
  - https://github.com/envoyproxy/ratelimit/issues/462
runsOn: [Envoy/Global, Weir/Global]
policies:
  api:
    onStoreFailure: Allow
    when: [{attribute: path, operator: Prefix, values: [/api]}]
    limits: [{requests: 3, period: 1m}]
steps:
  - stallStore: true
  - {send: [/api], times: 10, pass: all}
