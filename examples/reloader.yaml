# Needs --compat reloader. A change to the ConfigMap restarts the Deployment.
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: shop
data:
  GREETING: hello
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  annotations:
    reloader.stakater.com/auto: "true"
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: registry.example.test/web:1
        envFrom:
        - configMapRef: {name: settings}
