# A root CA that is rotated in stages, a server in another namespace that gets its
# certificate from it, and clients in a third that get only its bundle.
apiVersion: v1
kind: Namespace
metadata:
  name: pki
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: Namespace
metadata:
  name: customers
  annotations: {keyward.dev/accept-from: pki}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: root, namespace: pki}
spec:
  values:
    ca:
      certificate: {isCA: true, commonName: Example root}
      rotate: {every: 365d, staged: {}}
  signsFor:
  - namespaces: [shop]
    dnsNames: ["*.{namespace}.svc"]
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: web, namespace: shop}
spec:
  values:
    tls:
      certificate:
        dnsNames: [web.shop.svc]
        issuer: {namespace: pki, secretRef: {name: root}}
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: trust, namespace: pki}
spec:
  source: {name: root}
  keys: {include: [ca.bundle.crt]}
  to:
  - namespaces: {names: [customers]}
    name: trust
