# Each kind of value, published under its default keys.
apiVersion: v1
kind: Namespace
metadata:
  name: sampler
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reporter
  namespace: sampler
  annotations:
    keyward.dev/allow-tokens: "true"
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: everything, namespace: sampler}
spec:
  values:
    password:
      password:
        length: 24
        classes: [lowercase, uppercase, digits, symbols]
        exclude: O0Il1
    cookie:
      bytes: {length: 16, encoding: hex}
    instance:
      uuid: {}
    signing:
      key: {algorithm: RSA, size: 2048}
    deploy:
      sshKey: {comment: deploy@example.test}
    token:
      serviceAccountToken: {name: reporter, duration: 1h}
