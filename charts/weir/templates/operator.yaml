{{- $self := list . "operator" -}}
{{- $server := printf "%s%s" (empty .Values.server.tlsSecret | ternary "" "https://") (include "weir.host" (list . "server")) -}}
{{- $ca := and .Values.server.tlsSecret .Values.server.tlsCAKey -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "weir.metadata" $self | nindent 2 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels:
      {{- include "weir.selector" $self | nindent 6 }}
  template:
    {{- include "weir.pod" $self | nindent 4 }}
      serviceAccountName: {{ include "weir.componentName" $self }}
      containers:
        - {{ include "weir.container" $self | indent 10 | trim }}
          command: [/weir, operator]
          args:
            - --leader-elect
            - --metrics-address=:9090
            - --health-address=:9091
            - --server-http={{ $server }}:8080
            - --server-grpc={{ $server }}:8081
            {{- if $ca }}
            - --server-ca=/etc/weir/server/ca.crt
            {{- end }}
            - --istio-root-namespace={{ .Values.operator.istioRootNamespace }}
            {{- with .Values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            {{- if include "weir.bundlesValkey" . }}
            - --ensure-password-secret={{ include "weir.componentName" (list . "valkey") }}
            {{- end }}
            {{- range .Values.operator.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "weir.podIdentity" . | nindent 12 }}
          ports:
            - {name: metrics, containerPort: 9090}
            - {name: health, containerPort: 9091}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
      {{- if $ca }}
          volumeMounts:
            - {name: server-ca, mountPath: /etc/weir/server, readOnly: true}
      volumes:
        {{- /* This key alone: the operator has no use for the server's private key. */}}
        - name: server-ca
          secret:
            secretName: {{ quote .Values.server.tlsSecret }}
            items: [{key: {{ quote $ca }}, path: ca.crt}]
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
    - {name: metrics, port: 9090, targetPort: metrics, appProtocol: http}
{{- include "weir.disruptionBudget" $self }}
