about: Editing a room keeps its passes and its queue, and deleting it lets everyone in.
runsOn: [Nginx, Envoy, Weir]
rooms:
  sale: {admit: {visitors: 2, period: 1h}}
steps:
  - {send: [{visitor: v<n>}], times: 4, pass: 2}
  - {edit: {rooms: {sale: {admit: {visitors: 2, period: 2h}, page: {title: Soon}}}}}
  - {send: [{visitor: v<n>}], times: 5, pass: 2}
  - {edit: {rooms: {sale: null}}}
  - {send: [{visitor: v<n>}], times: 5, pass: all}
