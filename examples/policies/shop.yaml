# What the Flux and Argo CD examples sync. The nginx of examples/nginx enforces it.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  # Pruning a namespace would delete all that runs in it.
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
---
apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: per-client, namespace: shop}
spec:
  layer: L7
  algorithm: TokenBucket
  target: {dataPlane: Nginx, name: edge}
  key: [clientIP]
  limits:
    - {requests: 5, period: 1m}
