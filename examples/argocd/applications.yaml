# Weir and the policies are separate Applications, so that removing one leaves the other.
# Set repoURL to your copy of this repository, and the image to the one you pushed.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: weir, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/weir.git
    targetRevision: main
    path: charts/weir
    helm:
      valuesObject:
        image: {repository: registry.example.com/weir}
  destination: {name: in-cluster, namespace: weir-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: weir-policies, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/weir.git
    targetRevision: main
    path: examples/policies
  destination: {name: in-cluster, namespace: shop}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
    # The first sync fails until the other Application has installed the CRDs.
    retry:
      limit: 40
      backoff: {duration: 10s, factor: 2, maxDuration: 30s}
      # Otherwise a refused policy's commit is retried to the end, and holds back its fix.
      refresh: true
