---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: secretexports.secretgen.carvel.dev
spec:
  group: secretgen.carvel.dev
  names:
    kind: SecretExport
    listKind: SecretExportList
    plural: secretexports
    singular: secretexport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.friendlyDescription
      name: Description
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: SecretExport offers the Secret of the same name to other namespaces.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: SecretExportSpec says which namespaces may take the Secret.
              The three add up.
            properties:
              dangerousToNamespacesSelector:
                description: ToNamespacesSelector permits the namespaces for which
                  every item holds.
                items:
                  description: Requirement is a test on one field of a Namespace.
                  properties:
                    key:
                      description: Key is a JSONPath into the Namespace, without braces
                        or a leading dot.
                      type: string
                    operator:
                      description: A label selector operator is the set of operators
                        that can be used in a selector requirement.
                      enum:
                      - In
                      - NotIn
                      - Exists
                      - DoesNotExist
                      type: string
                    values:
                      items:
                        type: string
                      type: array
                  required:
                  - key
                  - operator
                  type: object
                type: array
              toNamespace:
                description: ToNamespace is a namespace's name, or * for all.
                type: string
              toNamespaces:
                description: ToNamespaces is a list of the same.
                items:
                  type: string
                type: array
            type: object
          status:
            description: SecretExportStatus is what was last observed of a SecretExport.
            properties:
              conditions:
                items:
                  description: Condition is the outcome of the last pass.
                  properties:
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                type: array
              friendlyDescription:
                type: string
              observedGeneration:
                format: int64
                type: integer
              observedSecretResourceVersion:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
