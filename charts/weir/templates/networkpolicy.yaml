{{- /* Takes a dict of self (list $ COMPONENT) and open, a list of (list PEERS PORT...). */}}
{{- define "weir.networkPolicy" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "weir.metadata" .self | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "weir.selector" .self | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range .open }}
    - ports:
        {{- range rest . }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
      {{- with first . }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}

{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $metrics := list .metricsClients 9090 }}
{{- include "weir.networkPolicy" (dict "self" (list $ "operator") "open" (list $metrics)) }}
{{- if $.Values.server.enabled }}
{{- include "weir.networkPolicy" (dict "self" (list $ "server") "open" (list (list .serverClients 8080 8081) $metrics)) }}
{{- end }}
{{- if include "weir.bundlesValkey" $ }}
{{- $server := dict "podSelector" (dict "matchLabels" (include "weir.selector" (list $ "server") | fromYaml)) }}
{{- include "weir.networkPolicy" (dict "self" (list $ "valkey") "open" (list (list (prepend .valkeyClients $server) 6379))) }}
{{- end }}
{{- end }}
{{- end }}
