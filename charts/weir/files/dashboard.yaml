# A Grafana dashboard. The chart turns it into JSON.
uid: weir
title: Weir
schemaVersion: 39
refresh: 30s
time: {from: now-1h, to: now}
templating:
  list:
    - {name: datasource, type: datasource, query: prometheus}
    - name: target
      type: query
      datasource: &prometheus {type: prometheus, uid: "${datasource}"}
      query: label_values(weir_target_bytes, target)
      refresh: 2
      multi: true
      includeAll: true
      allValue: .*
panels:
  - title: Decisions of the server
    type: timeseries
    datasource: *prometheus
    gridPos: {x: 0, "y": 0, w: 12, h: 8}
    fieldConfig: {defaults: {unit: reqps}}
    targets:
      - refId: A
        expr: sum by (result) (rate(weir_decisions_total{target=~"$target"}[$__rate_interval]))
        legendFormat: "{{result}}"
  - title: Most refusing limits
    type: timeseries
    datasource: *prometheus
    gridPos: {x: 12, "y": 0, w: 12, h: 8}
    fieldConfig: {defaults: {unit: reqps}}
    targets:
      - refId: A
        expr: topk(10, sum by (target, policy, limit, result) (rate(weir_decisions_total{target=~"$target",result!="allowed"}[$__rate_interval])))
        legendFormat: "{{target}} {{policy}}/{{limit}} {{result}}"
  - title: Requests without their key
    type: timeseries
    datasource: *prometheus
    gridPos: {x: 0, "y": 8, w: 12, h: 8}
    fieldConfig: {defaults: {unit: reqps}}
    targets:
      - refId: A
        expr: sum by (target, policy) (rate(weir_missing_key_total{target=~"$target"}[$__rate_interval]))
        legendFormat: "{{target}} {{policy}}"
  - title: Decisions without the store
    type: timeseries
    datasource: *prometheus
    gridPos: {x: 12, "y": 8, w: 12, h: 8}
    fieldConfig: {defaults: {unit: reqps}}
    targets:
      - refId: A
        expr: sum by (target, policy) (rate(weir_store_failures_total{target=~"$target"}[$__rate_interval]))
        legendFormat: "{{target}} {{policy}}"
  - title: Manifests
    type: timeseries
    datasource: *prometheus
    gridPos: {x: 0, "y": 16, w: 12, h: 8}
    fieldConfig: {defaults: {unit: short}}
    targets:
      - refId: A
        expr: sum by (kind, reason, enforced) (weir_manifests{target=~"$target"})
        legendFormat: "{{kind}} {{reason}}, Enforced {{enforced}}"
  - title: Calls answered with an error
    type: timeseries
    datasource: *prometheus
    gridPos: {x: 12, "y": 16, w: 12, h: 8}
    fieldConfig: {defaults: {unit: reqps}}
    targets:
      - refId: A
        expr: sum by (reason) (rate(weir_rejected_calls_total[$__rate_interval]))
        legendFormat: "{{reason}}"
  - title: Outbound quota requests
    type: timeseries
    datasource: *prometheus
    gridPos: {x: 0, "y": 24, w: 12, h: 8}
    fieldConfig: {defaults: {unit: reqps}}
    targets:
      - refId: A
        expr: sum by (target, quota, outcome) (rate(weir_quota_reservations_total{target=~"$target"}[$__rate_interval]))
        legendFormat: "{{target}} {{quota}} {{outcome}}"
  - title: Size of the largest targets, of 1 MiB
    type: timeseries
    datasource: *prometheus
    gridPos: {x: 12, "y": 24, w: 12, h: 8}
    fieldConfig: {defaults: {unit: bytes}}
    targets:
      - refId: A
        expr: topk(10, max by (target) (weir_target_bytes{target=~"$target"}))
        legendFormat: "{{target}}"
  - title: Visitors waiting
    type: timeseries
    datasource: *prometheus
    gridPos: {x: 0, "y": 32, w: 12, h: 8}
    fieldConfig: {defaults: {unit: short}}
    targets:
      - refId: A
        expr: max by (target, room) (weir_room_waiting{target=~"$target"})
        legendFormat: "{{target}} {{room}}"
  - title: Visitors admitted
    type: timeseries
    datasource: *prometheus
    gridPos: {x: 12, "y": 32, w: 12, h: 8}
    fieldConfig: {defaults: {unit: ops}}
    targets:
      - refId: A
        expr: sum by (target, room) (rate(weir_room_admissions_total{target=~"$target"}[$__rate_interval]))
        legendFormat: "{{target}} {{room}}"
