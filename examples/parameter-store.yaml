# Publishes a generated password to AWS Parameter Store, as a role of another account, and pulls it back.
apiVersion: v1
kind: Namespace
metadata:
  name: billing
---
apiVersion: v1
kind: Secret
metadata: {name: aws-login, namespace: billing}
stringData:
  id: replace-with-an-access-key-id
  secret: replace-with-a-secret-access-key
---
apiVersion: keyward.dev/v1alpha1
kind: Store
metadata: {name: parameters, namespace: billing}
spec:
  aws:
    service: ParameterStore
    region: eu-west-1
    auth:
      accessKey:
        id: {name: aws-login, key: id}
        secret: {name: aws-login, key: secret}
      assumeRoles:
      - {roleARN: "arn:aws:iam::222222222222:role/keyward", externalID: cluster-one}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: db, namespace: billing}
spec:
  values:
    password:
      password: {}
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: db, namespace: billing}
spec:
  source: {name: db}
  to:
  - store: {name: parameters, key: /apps/db/password, raw: password}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: pulled, namespace: billing}
spec:
  values:
    password:
      store: {name: parameters, key: /apps/db/password}
