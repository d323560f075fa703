apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
  - policies.yaml
  - storefront.yaml
images:
  # Set newName to where you pushed the image.
  - {name: storefront, newName: storefront, newTag: 0.1.0}
