{{- /* The operator's rules come from markers in its code: a ClusterRole for what it watches, a Role for its own namespace. */}}
{{- $operator := dict }}
{{- range splitList "\n---\n" (.Files.Get "files/generated/operator-role.yaml") }}
{{- $role := fromYaml . }}
{{- $_ := set $operator $role.kind $role.rules }}
{{- end }}
{{- include "weir.account" (dict "self" (list . "operator") "watched" $operator.ClusterRole "own" $operator.Role) }}

{{- define "weir.serverRules" }}
watched:
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
own:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, patch, delete]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [weir-room-keys], verbs: [get]}
{{- end }}
{{- if .Values.server.enabled }}
---
{{ include "weir.account" (set (include "weir.serverRules" . | fromYaml) "self" (list . "server")) }}
{{- end }}
