{{/*
A role and its binding to a component's ServiceAccount. Takes a dict of self (list $ COMPONENT),
name, rules and namespace; without a namespace the grant is cluster-wide.
*/}}
{{- define "weir.grant" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" -}}
{{- $metadata := dict "name" .name "labels" (include "weir.selector" .self | fromYaml) -}}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "weir.componentName" .self }}
    namespace: {{ (first .self).Release.Namespace | quote }}
{{- end }}

{{/*
A component's ServiceAccount and permissions. Takes a dict of self (list $ COMPONENT),
watched (the rules for every watched namespace) and own (the rules for the release's namespace).
*/}}
{{- define "weir.account" -}}
{{- $root := first .self -}}
{{- $name := include "weir.componentName" .self -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "weir.metadata" .self | nindent 2 }}
{{- range $root.Values.watchNamespaces | default (list "") }}
{{- include "weir.grant" (dict "self" $.self "name" $name "namespace" . "rules" $.watched) }}
{{- end }}
{{- include "weir.grant" (dict "self" .self "name" (printf "%s-own" $name) "namespace" $root.Release.Namespace "rules" .own) }}
{{- end }}
