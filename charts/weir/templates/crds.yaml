{{- /* Templates rather than crds/, which `helm upgrade` ignores. Kept, because deleting a CRD deletes every policy. */}}
{{- if .Values.crds.install }}
{{- range $_, $file := .Files.Glob "files/generated/crds/*.yaml" }}
---
{{ merge (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) (toString $file | fromYaml) | toYaml }}
{{- end }}
{{- end }}
