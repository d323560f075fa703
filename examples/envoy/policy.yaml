# The first policy of a target creates its ConfigMap, which the pods wait for.
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: per-address}
spec:
  layer: L7
  algorithm: TokenBucket
  target: {dataPlane: Envoy, name: gateway}
  key: [clientIP]
  limits:
    - {requests: 10, period: 1s, burst: 20}
