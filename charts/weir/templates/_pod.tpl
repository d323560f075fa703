{{/* The head of a pod template, up to its containers. Takes (list $ COMPONENT). */}}
{{- define "weir.pod" -}}
{{- $values := (first .).Values -}}
{{- $component := get $values (last .) -}}
metadata:
  labels:
    {{- merge (include "weir.selector" . | fromYaml) $values.podLabels | toYaml | nindent 4 }}
  {{- with $values.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  # A Service named weir-server would otherwise put WEIR_SERVER_* into the environment.
  enableServiceLinks: false
  securityContext:
    {{- toYaml $values.podSecurityContext | nindent 4 }}
  {{- range $field, $value := merge (pick $values "imagePullSecrets" "priorityClassName") (pick $component "nodeSelector" "tolerations" "affinity") }}
  {{- if $value }}
  {{- dict $field $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- if gt (int $component.replicas) 1 }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "weir.selector" . | nindent 10 }}
  {{- end }}
{{- end }}

{{/* What every container has. Takes (list $ COMPONENT). */}}
{{- define "weir.container" -}}
{{- $root := first . -}}
{{- $component := get $root.Values (last .) -}}
{{- $image := $component.image | default $root.Values.image -}}
{{- if regexMatch ":[^/]*$" $image.repository -}}
{{- fail (printf "image.repository is %s, which ends in a tag or digest: put that in image.tag" $image.repository) -}}
{{- end -}}
name: {{ last . }}
image: {{ printf "%s:%s" $image.repository ($image.tag | default $root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
resources:
  {{- toYaml $component.resources | nindent 2 }}
{{- end }}

{{- define "weir.podIdentity" -}}
- name: POD_NAME
  valueFrom:
    fieldRef: {fieldPath: metadata.name}
- name: POD_NAMESPACE
  valueFrom:
    fieldRef: {fieldPath: metadata.namespace}
- name: POD_UID
  valueFrom:
    fieldRef: {fieldPath: metadata.uid}
{{- end }}

{{/* A budget for one replica would only block node drains. Takes (list $ COMPONENT). */}}
{{- define "weir.disruptionBudget" -}}
{{- if gt (int (get (first .).Values (last .)).replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "weir.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "weir.selector" . | nindent 6 }}
{{- end }}
{{- end }}

{{/* Not empty when the chart runs Valkey. */}}
{{- define "weir.bundlesValkey" -}}
{{- if and .Values.server.enabled (eq .Values.store.kind "bundled") }}true{{ end -}}
{{- end }}

{{- define "weir.valkeyPassword" -}}
valueFrom:
  secretKeyRef:
    name: {{ include "weir.componentName" (list . "valkey") }}
    key: password
{{- end }}

{{/* Takes a size as Valkey or Kubernetes writes it. Gives 0 for a unit that is not listed. */}}
{{- define "weir.mebibytes" -}}
{{- $unit := get (dict "mb" 1 "Mi" 1 "M" 0.95 "gb" 1024 "Gi" 1024 "G" 953) (regexFind "[A-Za-z]*$" .) -}}
{{ mulf (regexFind "^[0-9.]*" .) $unit }}
{{- end }}
