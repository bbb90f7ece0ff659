# A CA in one Secret, and a server certificate in another that follows it.
apiVersion: v1
kind: Namespace
metadata:
  name: frontends
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: root, namespace: frontends}
spec:
  values:
    ca:
      certificate: {isCA: true, commonName: Example root}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: web, namespace: frontends}
spec:
  values:
    tls:
      certificate:
        dnsNames: [web.example.test]
        ipAddresses: [127.0.0.1]
        uris: ["spiffe://example.test/web"]
        usages: [serverAuth, clientAuth]
        issuer: {secretRef: {name: root}}
    storePassword:
      password: {}
  template:
    type: kubernetes.io/tls
    data:
      tls.crt: "{{ .tls.certificate }}"
      tls.key: "{{ .tls.privateKey }}"
      ca.crt: "{{ .tls.bundle }}"
      keystore.p12: "{{ pkcs12 .tls.certificate .tls.privateKey .storePassword }}"
      keystore.password: "{{ .storePassword }}"
