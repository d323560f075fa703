apiVersion: v1
kind: Service
metadata: {name: edge, namespace: shop}
spec:
  selector: {app: edge}
  ports:
    - {name: http, port: 80, targetPort: 8080}
    - {name: tcp, port: 5432}
