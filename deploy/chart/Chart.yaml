apiVersion: v2
name: keyward
description: Generates Kubernetes Secrets, keeps them, and delivers them to namespaces, clusters and secret managers
type: application
version: 0.1.0
kubeVersion: ">=1.29.0-0"
