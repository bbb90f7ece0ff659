# Needs --compat configconnector. Each change of tls.crt adds one version.
# With no project annotation, the Google project is the namespace's name.
apiVersion: v1
kind: Namespace
metadata:
  name: storefront
---
# Stands in for a Secret that cert-manager renews.
apiVersion: v1
kind: Secret
metadata:
  name: web-tls
  namespace: storefront
stringData:
  tls.crt: not-a-real-certificate
---
apiVersion: secretmanager.cnrm.cloud.google.com/v1beta1
kind: SecretManagerSecret
metadata:
  name: web-cert
  namespace: storefront
spec:
  replication:
    automatic: true
---
apiVersion: secretmanager.cnrm.cloud.google.com/v1beta1
kind: SecretManagerSecretVersion
metadata:
  name: web-cert
  namespace: storefront
spec:
  enabled: true
  secretRef:
    name: web-cert
  secretData:
    valueFrom:
      secretKeyRef:
        name: web-tls
        key: tls.crt
