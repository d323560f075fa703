apiVersion: v1
kind: ServiceAccount
metadata: {name: edge}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: edge}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [weir-nginx-edge]
    verbs: [get, list, watch]
  # The agent reports what nginx has loaded, which becomes the Enforced condition.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: edge}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: edge}
subjects:
  - {kind: ServiceAccount, name: edge}
