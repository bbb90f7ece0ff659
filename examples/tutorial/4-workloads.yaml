apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
  namespace: api
  annotations:
    keyward.dev/restart-on-change: "true"
spec:
  selector: {matchLabels: {app: server}}
  template:
    metadata: {labels: {app: server}}
    spec:
      containers:
      - name: server
        image: server.example.test/server:1
        volumeMounts: [{name: keys, mountPath: /etc/keys}]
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
        env:
        - name: AUTHORIZATION
          valueFrom: {secretKeyRef: {name: access, key: header}}
