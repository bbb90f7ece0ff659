---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: passwords.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: Password
    listKind: PasswordList
    plural: passwords
    singular: password
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Password makes random passwords.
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
            description: PasswordSpec says what a password is made of. What is neither
              a digit nor a symbol is a letter.
            properties:
              allowRepeat:
                default: false
                description: AllowRepeat lets a character be there more than once.
                type: boolean
              digits:
                description: Digits is their exact number. The default is a quarter
                  of the length.
                type: integer
              encoding:
                default: raw
                enum:
                - base64
                - base64url
                - base32
                - hex
                - raw
                type: string
              length:
                default: 24
                type: integer
              noUpper:
                default: false
                type: boolean
              secretKeys:
                description: SecretKeys names the keys, each of which gets a password
                  of its own. The default is one key, password.
                items:
                  type: string
                type: array
              symbolCharacters:
                type: string
              symbols:
                description: Symbols is their exact number. The default is a quarter
                  of the length.
                type: integer
            type: object
        type: object
    served: true
    storage: true
