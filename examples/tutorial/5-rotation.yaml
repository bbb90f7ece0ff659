apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: access, namespace: api}
spec:
  values:
    key:
      password: {length: 40}
      rotate:
        every: 90d
        keepPrevious: {until: RolledOut, grace: 0s}
  template:
    mergePolicy: Merge
    data:
      header: "Bearer {{ .key }}"
