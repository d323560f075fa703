about: A crowd at one seller queues only that seller's buyers, however the path is spelt, and those inside stay inside.
runsOn: [Nginx, Envoy, Weir]
rooms:
  orders:
    when: [{attribute: path, operator: Prefix, values: [/sellers]}]
    admit: {visitors: 100, period: 1h}
    perKey: {key: [path.2], admit: {visitors: 3, period: 1h}}
steps:
  - {send: [{target: /sellers/a, visitor: v<n>}], times: 6, pass: 3}
  - {send: [//sellers/a, /%73ellers/%61/x, /sellers/b/../a, "/sellers/a?x=1", /sellers%2Fa, /.weir/x/../../sellers/a], pass: 0}
  - {send: [{target: /sellers/a/cart, visitor: v<n>}], times: 6, pass: 3}
  - {send: [{target: /sellers/b, visitor: v6}, /sellers/ab, /sellersx/a, /], pass: all}
  - {send: [{target: /sellers/a, visitor: v6}], pass: 0}
