# One policy for each HTTP slot, with every kind of action between them.
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: tenants, namespace: shop}
spec:
  target: {dataPlane: DATA_PLANE, name: edge}
  layer: L7
  algorithm: TokenBucket
  key: [header.x-tenant, query.user, clientIP]
  when:
    - {attribute: path, operator: Prefix, values: [/api]}
    - {attribute: host, operator: In, values: ["*.shop.example"]}
    - {attribute: query.format, operator: NotIn, values: [csv]}
    - {attribute: header.x-plan, operator: NotIn, values: [gold]}
    - {attribute: port, operator: NotIn, values: ["9090"]}
  limits:
    - {name: tenant, requests: 100, period: 1s}
    - {name: everyone, requests: 1000, period: 1m, shared: true}
---
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: trial, namespace: shop}
spec:
  target: {dataPlane: DATA_PLANE, name: edge}
  layer: L7
  algorithm: TokenBucket
  mode: DryRun
  limits: [{requests: 10, period: 1s}]
---
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: payments, namespace: shop}
spec:
  target: {dataPlane: DATA_PLANE, name: edge}
  layer: L7
  algorithm: SlidingWindow
  scope: Global
  onStoreFailure: Deny
  key: [clientIP, port]
  when: [{attribute: path, operator: In, values: [/pay]}]
  limits: [{requests: 5, period: 10m}]
