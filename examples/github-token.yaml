# A token that can clone one repository. The Secret github-app holds the App's private key.
apiVersion: v1
kind: Namespace
metadata: {name: builds}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: clone, namespace: builds}
spec:
  values:
    token:
      githubToken:
        appID: 1234
        installationID: 5678
        privateKey: {name: github-app, key: key.pem}
        repositories: [website]
        permissions: {contents: read}
  template:
    type: kubernetes.io/basic-auth
    data:
      username: x-access-token
      password: '{{ .token }}'
