{{- if include "weir.bundlesValkey" . -}}
{{- $self := list . "valkey" -}}
{{- $limit := ((.Values.valkey.resources).limits).memory | toString -}}
{{- $limitMiB := include "weir.mebibytes" $limit | float64 -}}
{{- if and $limitMiB (gt (mulf 2 (include "weir.mebibytes" .Values.valkey.maxMemory)) $limitMiB) -}}
{{- fail (printf "valkey.maxMemory is %s, more than half of valkey.resources.limits.memory (%s), so Valkey could be killed while it rewrites its log: raise the limit too" .Values.valkey.maxMemory $limit) -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "weir.metadata" $self | nindent 2 }}
data:
  valkey.conf: |
    {{- .Files.Get "files/valkey.conf" | trim | nindent 4 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "weir.metadata" $self | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "weir.componentName" $self }}
  selector:
    matchLabels:
      {{- include "weir.selector" $self | nindent 6 }}
  template:
    {{- include "weir.pod" $self | nindent 4 }}
      automountServiceAccountToken: false
      containers:
        - {{ include "weir.container" $self | indent 10 | trim }}
          command: [valkey-server]
          args:
            - /etc/valkey/valkey.conf
            - --dir
            - /data
            - --port
            - "6379"
            - --bind
            - "* -::*"
            - --requirepass
            - $(REDISCLI_AUTH)
            - --maxmemory
            - {{ quote .Values.valkey.maxMemory }}
            {{- range .Values.valkey.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            # The operator creates this Secret, so rendering the chart twice gives the same text.
            # The probe reads the variable too, and before 9.0 valkey-cli knows it by no other name.
            - name: REDISCLI_AUTH
              {{- include "weir.valkeyPassword" . | nindent 14 }}
          ports:
            - {name: valkey, containerPort: 6379}
          livenessProbe:
            tcpSocket: {port: valkey}
            timeoutSeconds: 5
          readinessProbe:
            exec:
              command: [valkey-cli, -e, -p, "6379", ping]
            periodSeconds: 2
            timeoutSeconds: 2
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/valkey, readOnly: true}
      volumes:
        - name: config
          configMap: {name: {{ include "weir.componentName" $self }}}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.valkey.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.valkey.persistence.size }}}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "weir.metadata" $self | nindent 2 }}
spec:
  selector:
    {{- include "weir.selector" $self | nindent 4 }}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey, appProtocol: tcp}
{{- end }}
