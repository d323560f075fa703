{{- /* Templates rather than crds/, which `helm upgrade` ignores. Kept, because deleting a CRD deletes every policy. */}}
{{- if .Values.crds.install }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- range $_, $file := .Files.Glob "files/generated/crds/*.yaml" }}
---
{{ merge (dict "metadata" (dict "annotations" (deepCopy $keep))) (toString $file | fromYaml) | toYaml }}
{{- end }}
{{- end }}
