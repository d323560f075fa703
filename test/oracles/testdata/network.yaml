# One policy for each network slot.
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: open, namespace: shop}
spec:
  target: {dataPlane: DATA_PLANE, name: edge}
  layer: L4
  algorithm: Concurrency
  limits: [{connections: 500}]
---
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: new, namespace: shop}
spec:
  target: {dataPlane: DATA_PLANE, name: edge}
  layer: L4
  algorithm: TokenBucket
  limits: [{connections: 100, period: 1s}]
---
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: new-per-address, namespace: shop}
spec:
  target: {dataPlane: DATA_PLANE, name: edge}
  layer: L4
  algorithm: TokenBucket
  scope: Global
  key: [clientIP]
  limits: [{connections: 10, period: 1s}]
