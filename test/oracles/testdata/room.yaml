apiVersion: weir.dev/v1alpha1
kind: WaitingRoom
metadata: {name: sale, namespace: shop}
spec:
  target: {dataPlane: DATA_PLANE, name: edge}
  admit: {visitors: 200, period: 1s}
  sessionDuration: 10m
