# Apply this in each cluster. It needs a Store named vault, which leads to the same server in all of them.
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata:
  name: sessions
  namespace: shop
  annotations:
    keyward.dev/rotate: "1" # change this in Git to rotate once, for all clusters
spec:
  values:
    key:
      password: {length: 40}
      home: {name: vault, key: shop/sessions, refreshInterval: 5m}
      rotate:
        every: 30d
        keepPrevious: {for: 1d}
