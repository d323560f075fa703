about: Header values that differ after a comma have counters of their own.
runsOn: [Nginx, Weir]
notOn:
  Envoy: The case pins a difference of nginx.
policies:
  limit:
    key: [header.x-user]
    limits: [{requests: 1, period: 1m}]
steps:
  - send: [{headers: ["x-user=a, b"]}, {headers: ["x-user=a,c"]}]
    pass: all
  - send: [{headers: ["x-user=a, c"]}]
    pass: all
    differs:
      Nginx: {pass: 0, because: "A comma and a space may be where nginx joined a repeated header, so the key ends there."}
