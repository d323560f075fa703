about: Where rooms overlap the oldest guards, and its pass is no pass for the other.
runsOn: [Nginx, Envoy, Weir]
rooms:
  a-older:
    when: [{attribute: path, operator: Prefix, values: [/shop/sale]}]
    admit: {visitors: 3, period: 1h}
  b-newer:
    when: [{attribute: path, operator: Prefix, values: [/shop]}]
    admit: {visitors: 1, period: 1h}
steps:
  - {send: [{target: /shop/sale, visitor: v<n>}], times: 4, pass: 3}
  - {send: [{target: /shop, visitor: v<n>}], times: 3, pass: 1}
