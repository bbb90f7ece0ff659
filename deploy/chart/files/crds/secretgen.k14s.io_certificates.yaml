---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: certificates.secretgen.k14s.io
spec:
  group: secretgen.k14s.io
  names:
    kind: Certificate
    listKind: CertificateList
    plural: certificates
    singular: certificate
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
        description: Certificate generates an X.509 certificate into the Secret of
          the same name.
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
            description: CertificateSpec describes a certificate.
            properties:
              alternativeNames:
                description: AlternativeNames are IP addresses or DNS names. A CA
                  has none.
                items:
                  type: string
                type: array
              caRef:
                description: CARef names the Secret of the signing CA.
                properties:
                  name:
                    default: ""
                    description: |-
                      Name of the referent.
                      This field is effectively required, but due to backwards compatibility is
                      allowed to be empty. Instances of this type with an empty value here are
                      almost certainly wrong.
                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              commonName:
                type: string
              duration:
                description: Duration is in days, and is 365 by default.
                format: int64
                type: integer
              extendedKeyUsage:
                description: ExtendedKeyUsage lists server_auth, the default, and
                  client_auth.
                items:
                  type: string
                type: array
              isCA:
                description: IsCA makes a CA, which signs itself unless CARef is set.
                type: boolean
              organization:
                description: Organization is secretgen by default.
                type: string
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
