# A key that a server checks and a client sends. The server accepts the former
# key too, until both have rolled. The server rolls first.
apiVersion: v1
kind: Namespace
metadata: {name: api}
---
apiVersion: v1
kind: Namespace
metadata:
  name: checkout
  annotations: {keyward.dev/accept-from: api}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: access, namespace: api}
spec:
  values:
    key:
      password: {length: 40}
      rotate:
        every: 90d
        keepPrevious: {until: RolledOut, grace: 10m, max: 1d}
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: access, namespace: api}
spec:
  source: {name: access}
  keys: {include: [key]}
  to:
  - namespaces: {names: [checkout]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
  namespace: api
  annotations: {keyward.dev/restart-on-change: "true"}
spec:
  replicas: 2
  selector: {matchLabels: {app: server}}
  template:
    metadata: {labels: {app: server}}
    spec:
      containers:
      - name: server
        image: server.example.test/server:1
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
        volumeMounts: [{name: keys, mountPath: /etc/keys}] # key, and key.previous while there is one
      volumes: [{name: keys, secret: {secretName: access}}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: client
  namespace: checkout
  annotations:
    keyward.dev/restart-on-change: "true"
    keyward.dev/restart-after: api/server
spec:
  selector: {matchLabels: {app: client}}
  template:
    metadata: {labels: {app: client}}
    spec:
      containers:
      - name: client
        image: client.example.test/client:1
        env: [{name: API_KEY, valueFrom: {secretKeyRef: {name: access, key: key}}}]
