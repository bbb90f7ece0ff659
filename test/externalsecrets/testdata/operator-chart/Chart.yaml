# A stand-in for the chart of External Secrets Operator, with the values that the migration guide sets.
apiVersion: v2
name: external-secrets
version: 2.9.0
