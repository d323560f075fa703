{{- if .Values.server.enabled -}}
{{- $self := list . "server" -}}
{{- $memory := eq .Values.store.kind "memory" -}}
{{- if and $memory (gt (int .Values.server.replicas) 1) -}}
{{- fail "store.kind is memory, where each server replica would count alone and Global limits would multiply: set server.replicas to 1, or store.kind to bundled or external" -}}
{{- end -}}
{{- if eq (eq .Values.store.kind "external") (empty .Values.store.urlSecret.name) -}}
{{- fail "store.kind: external and store.urlSecret.name, a Secret that holds the store's URL, go together: set both or neither" -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "weir.metadata" $self | nindent 2 }}
spec:
  replicas: {{ .Values.server.replicas }}
  strategy:
    {{- /* On the memory store, a rollout must not run two counts side by side. */}}
    rollingUpdate:
      maxSurge: {{ ternary 0 1 $memory }}
      maxUnavailable: {{ ternary 1 0 $memory }}
  selector:
    matchLabels:
      {{- include "weir.selector" $self | nindent 6 }}
  template:
    {{- include "weir.pod" $self | nindent 4 }}
      serviceAccountName: {{ include "weir.componentName" $self }}
      containers:
        - {{ include "weir.container" $self | indent 10 | trim }}
          command: [/weir, serve]
          args:
            - --http=:8080
            - --grpc=:8081
            - --metrics-address=:9090
            - --drain-delay=5s
            {{- if $memory }}
            - --store=memory
            {{- end }}
            {{- with .Values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            {{- if .Values.server.tlsSecret }}
            - --tls-cert=/etc/weir/tls/tls.crt
            - --tls-key=/etc/weir/tls/tls.key
            {{- end }}
            {{- range .Values.server.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "weir.podIdentity" . | nindent 12 }}
            {{- if eq .Values.store.kind "bundled" }}
            - name: WEIR_STORE
              value: valkey://{{ include "weir.host" (list . "valkey") }}:6379
            - name: WEIR_STORE_PASSWORD
              {{- include "weir.valkeyPassword" . | nindent 14 }}
            {{- else if eq .Values.store.kind "external" }}
            - name: WEIR_STORE
              valueFrom:
                secretKeyRef: {{ toJson .Values.store.urlSecret }}
            {{- end }}
            {{- if .Values.server.quotaWebhookSecret.name }}
            - name: WEIR_QUOTA_WEBHOOK
              valueFrom:
                secretKeyRef: {{ toJson .Values.server.quotaWebhookSecret }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: grpc, containerPort: 8081}
            - {name: metrics, containerPort: 9090}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
      {{- $secrets := dict "tls" .Values.server.tlsSecret "store" .Values.store.urlSecret.name }}
      {{- if values $secrets | compact }}
          volumeMounts:
            {{- range $name, $secret := $secrets }}
            {{- if $secret }}
            - {name: {{ $name }}, mountPath: /etc/weir/{{ $name }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - {name: {{ $name }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
        {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "weir.metadata" $self | nindent 2 }}
spec:
  selector:
    {{- include "weir.selector" $self | nindent 4 }}
  ports:
    {{- /* A mesh must not parse what is already encrypted. */}}
    {{- $plain := empty .Values.server.tlsSecret }}
    - {name: http, port: 8080, targetPort: http, appProtocol: {{ ternary "http" "tls" $plain }}}
    - {name: grpc, port: 8081, targetPort: grpc, appProtocol: {{ ternary "grpc" "tls" $plain }}}
    - {name: metrics, port: 9090, targetPort: metrics, appProtocol: http}
{{- include "weir.disruptionBudget" $self }}
{{- end }}
