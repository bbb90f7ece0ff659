---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: sshkeys.secretgen.k14s.io
spec:
  group: secretgen.k14s.io
  names:
    kind: SSHKey
    listKind: SSHKeyList
    plural: sshkeys
    singular: sshkey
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
        description: SSHKey generates an SSH key pair into the Secret of the same
          name.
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
            description: SSHKeySpec shapes the Secret. The key has no parameters.
            properties:
              secretTemplate:
                description: SecretTemplate shapes a generator's Secret.
                properties:
                  metadata:
                    description: Metadata is laid over the generator's own labels
                      and annotations.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  stringData:
                    additionalProperties:
                      type: string
                    description: StringData replaces all default keys. $(name) stands
                      for a generated part.
                    type: object
                  type:
                    description: Type replaces the kind's default Secret type.
                    type: string
                type: object
            type: object
          status:
            description: Status is the status that all seven kinds share.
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
