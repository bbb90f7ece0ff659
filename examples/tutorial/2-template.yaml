apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: access, namespace: api}
spec:
  values:
    key:
      password: {length: 40}
  template:
    mergePolicy: Merge
    data:
      header: "Bearer {{ .key }}"
