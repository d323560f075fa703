# All three have the target `storefront`, so they arrive in one ConfigMap: weir-weir-storefront.
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: storefront-search, namespace: shop}
spec:
  layer: App
  algorithm: TokenBucket
  target: {name: storefront}
  key: [clientIP]
  when: [{attribute: path, operator: Prefix, values: [/search]}]
  limits:
    - {requests: 6, period: 1m, burst: 5}
---
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: storefront-exports, namespace: shop}
spec:
  layer: App
  algorithm: SlidingWindow
  scope: Global
  target: {name: storefront}
  key: [app.user]
  when:
    - {attribute: path, operator: In, values: [/exports]}
    - {attribute: app.tier, operator: NotIn, values: [enterprise]}
  limits:
    - {requests: 3, period: 1d}
---
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: storefront-payments, namespace: shop}
spec:
  layer: App
  algorithm: LeakyBucket
  scope: Global
  target: {name: storefront}
  when: [{attribute: app.call, operator: In, values: [payment-provider]}]
  limits:
    - {requests: 10, period: 1s, burst: 50}
