---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: secrettemplates.secretgen.carvel.dev
spec:
  group: secretgen.carvel.dev
  names:
    kind: SecretTemplate
    listKind: SecretTemplateList
    plural: secrettemplates
    singular: secrettemplate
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
        description: SecretTemplate makes the Secret of the same name out of other
          objects.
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
            description: SecretTemplateSpec lists the inputs, and says what to make
              of them.
            properties:
              inputResources:
                description: InputResources are read in order, from this namespace.
                items:
                  description: InputResource gives an object a name that expressions
                    can use.
                  properties:
                    name:
                      type: string
                    ref:
                      description: InputRef names an object. Its name may hold expressions
                        over earlier inputs.
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                  required:
                  - name
                  - ref
                  type: object
                type: array
              serviceAccountName:
                description: |-
                  ServiceAccountName is the account whose rights read the inputs. Without
                  one, they can only be Secrets.
                type: string
              template:
                description: Template is the Secret's content. Each text may hold
                  $(JSONPath) expressions.
                properties:
                  data:
                    additionalProperties:
                      type: string
                    description: Data's results are in base64.
                    type: object
                  metadata:
                    description: Metadata is the labels and annotations of a template.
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
                    description: StringData's results are stored as they are, and
                      outrank Data's.
                    type: object
                  type:
                    type: string
                type: object
            required:
            - inputResources
            type: object
          status:
            description: SecretTemplateStatus is what was last observed of a SecretTemplate.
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
                description: ObservedSecretResourceVersion is never set.
                type: string
              secret:
                description: Secret is set once the Secret has been written.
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
