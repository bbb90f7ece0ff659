#!/bin/sh
# The sandbox runs no pods, so no rollout ever finishes there. This script writes the
# status that Kubernetes would write once all of a Deployment's new pods were ready.
# It is for docs/tutorial.md, and has no use on a real cluster.
set -eu

if [ $# -ne 2 ]; then
	echo "usage: $0 NAMESPACE DEPLOYMENT" >&2
	exit 2
fi

status=$(kubectl get deployment "$2" -n "$1" -o go-template='{"status": {
	"observedGeneration": {{.metadata.generation}},
	"replicas": {{.spec.replicas}},
	"updatedReplicas": {{.spec.replicas}},
	"readyReplicas": {{.spec.replicas}},
	"availableReplicas": {{.spec.replicas}}}}')
kubectl patch deployment "$2" -n "$1" --subresource=status --type=merge -p "$status" >/dev/null
echo "deployment/$2 has rolled out"
