apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
  - gateway.yaml
  - policy.yaml
configMapGenerator:
  - name: gateway
    files: [envoy.yaml]
