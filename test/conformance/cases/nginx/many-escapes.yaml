about: A parameter is decoded however many of its characters are escaped.
runsOn: [Nginx, Weir]
notOn:
  Envoy: The case pins a difference of nginx.
policies:
  limit:
    key: [query.user]
    limits: [{requests: 1, period: 1m}]
steps:
  - {send: [/], pass: 1}
  - send:
      - "/?user=%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61%61"
      - "/?user=%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62%62"
    pass: all
    differs:
      Nginx: {pass: 0, because: "nginx respells 64 characters, and a value that needs more counts as missing."}
