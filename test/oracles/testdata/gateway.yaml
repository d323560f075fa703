apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: envoy
  listeners:
    - {name: db, protocol: TCP, port: 5432}
    - {name: http, protocol: HTTP, port: 80, hostname: shop.example}
    - {name: http-admin, protocol: HTTP, port: 80, hostname: admin.example}
    - {name: https, protocol: HTTPS, port: 443, hostname: shop.example, tls: {certificateRefs: [{name: tls}]}}
    - {name: https-admin, protocol: HTTPS, port: 443, hostname: admin.example, tls: {certificateRefs: [{name: tls}]}}
