replicaCount: 1
crds:
  annotations: {}
  conversion: {enabled: false}
webhook:
  create: true
  # The test sets this to an address on loopback at which nothing listens.
  url: ""
certController: {create: true}
