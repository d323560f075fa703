# The chart with its default values. Point the image `weir` at your registry in an overlay: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - ../crd
  - ../rbac
  - ../manager
  - ../server
  - ../network-policy
