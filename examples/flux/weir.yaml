# Set url to your copy of this repository, and the image to the one you pushed.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: weir, namespace: flux-system}
spec:
  interval: 5m
  url: https://git.example.com/platform/weir.git
  ref: {branch: main}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: weir, namespace: flux-system}
spec:
  interval: 30m
  releaseName: weir
  targetNamespace: weir-system
  install: {createNamespace: true}
  chart:
    spec:
      chart: ./charts/weir
      reconcileStrategy: Revision
      sourceRef: {kind: GitRepository, name: weir}
  values:
    image: {repository: registry.example.com/weir}
---
# The policies are apart from the release, so that removing one leaves the other.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: weir-policies, namespace: flux-system}
spec:
  interval: 10m
  # A Kustomization cannot depend on a HelmRelease: it retries until the CRDs exist.
  retryInterval: 30s
  sourceRef: {kind: GitRepository, name: weir}
  path: ./examples/policies
  prune: true
  # Ready once every policy is; a policy that Weir refuses fails it.
  wait: true
  timeout: 2m
