apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - bases/weir.dev_outboundquotas.yaml
  - bases/weir.dev_ratelimitpolicies.yaml
  - bases/weir.dev_waitingrooms.yaml
