# One value rotates by age with an overlap, and one by the calendar.
apiVersion: v1
kind: Namespace
metadata:
  name: gateway
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata:
  name: api
  namespace: gateway
  annotations:
    keyward.dev/rotate: "1" # change this to rotate both now
spec:
  values:
    apiKey:
      password: {length: 40}
      rotate:
        every: 30d
        keepPrevious: {for: 1d} # published as apiKey.previous meanwhile
    sessionKey:
      bytes: {}
      rotate: {schedule: "0 4 1 1,7 *", timeZone: Europe/Berlin}
