{{- $verbs := dict "viewer" (list "get" "list" "watch") "editor" (list "get" "list" "watch" "create" "update" "patch" "delete" "deletecollection") }}
{{- range $role, $builtIn := dict "viewer" "view" "editor" "edit" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "weir.componentName" (list $ $role) }}
  labels:
    {{- include "weir.selector" (list $ $role) | nindent 4 }}
    {{- if $.Values.rbac.aggregate }}
    {{- /* Kubernetes itself aggregates view into edit, and edit into admin. */}}
    rbac.authorization.k8s.io/aggregate-to-{{ $builtIn }}: "true"
    {{- end }}
rules:
  - apiGroups: [weir.dev]
    resources: [ratelimitpolicies, waitingrooms, outboundquotas]
    verbs: {{ get $verbs $role | toJson }}
{{- end }}
