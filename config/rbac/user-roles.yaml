# Generated from charts/weir/templates/user-roles.yaml by hack/manifests. DO NOT EDIT.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weir-editor
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: editor
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [weir.dev]
    resources: [ratelimitpolicies, waitingrooms, outboundquotas]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weir-viewer
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: viewer
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [weir.dev]
    resources: [ratelimitpolicies, waitingrooms, outboundquotas]
    verbs: ["get","list","watch"]
