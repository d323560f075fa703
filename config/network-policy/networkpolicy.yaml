# Generated from charts/weir/templates/networkpolicy.yaml by hack/manifests. DO NOT EDIT.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: weir-operator
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: operator
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
      app.kubernetes.io/component: operator
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: 9090, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: weir-server
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: server
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
      app.kubernetes.io/component: server
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: 8080, protocol: TCP}
        - {port: 8081, protocol: TCP}
    - ports:
        - {port: 9090, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: weir-valkey
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/component: valkey
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
      app.kubernetes.io/component: valkey
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: 6379, protocol: TCP}
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/component: server
              app.kubernetes.io/instance: weir
              app.kubernetes.io/name: weir
