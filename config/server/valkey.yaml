# Generated from charts/weir/templates/valkey.yaml by hack/manifests. DO NOT EDIT.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: weir-valkey
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: valkey
data:
  valkey.conf: |
    # A write is on disk before it is answered, so even a node's crash forgets no spent quota.
    # With everysec even a crash of Valkey can: it answers, but holds writes back, while a sync runs.
    appendonly yes
    appendfsync always
    save ""
    # Every key has an expiry, so any other policy would hand out fresh allowances when memory is full.
    maxmemory-policy noeviction
---
apiVersion: v1
kind: Service
metadata:
  name: weir-valkey
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: valkey
spec:
  selector:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: valkey
  ports:
    - {name: valkey, port: 6379, targetPort: valkey, appProtocol: tcp}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: weir-valkey
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: valkey
spec:
  replicas: 1
  serviceName: weir-valkey
  selector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
      app.kubernetes.io/component: valkey
  template:
    metadata:
      labels:
        app.kubernetes.io/component: valkey
        app.kubernetes.io/instance: weir
        app.kubernetes.io/name: weir
    spec:
      # A Service named weir-server would otherwise put WEIR_SERVER_* into the environment.
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      automountServiceAccountToken: false
      containers:
        - name: valkey
          image: "valkey/valkey:9.1.0"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 256Mi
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
            - "200mb"
          env:
            # The operator creates this Secret, so rendering the chart twice gives the same text.
            # The probe reads the variable too, and before 9.0 valkey-cli knows it by no other name.
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef:
                  name: weir-valkey
                  key: password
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
          configMap: {name: weir-valkey}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
