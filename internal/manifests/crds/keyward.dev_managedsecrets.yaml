---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: managedsecrets.keyward.dev
spec:
  group: keyward.dev
  names:
    categories:
    - keyward
    kind: ManagedSecret
    listKind: ManagedSecretList
    plural: managedsecrets
    shortNames:
    - msec
    singular: managedsecret
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ManagedSecret makes and keeps the Secret of the same name.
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
            description: ManagedSecretSpec is a set of named values and the shape
              of their Secret.
            properties:
              adopt:
                description: |-
                  Adopt takes over a Secret that already has this name, and keeps the
                  values found in it. Without it, such a Secret is left alone and reported.
                type: boolean
              deletionPolicy:
                default: Retain
                description: |-
                  DeletionPolicy says whether the Secret and its ledger outlive this object.
                  After Retain, a re-created object carries on with the same values.
                enum:
                - Retain
                - Delete
                type: string
              onLoss:
                default: Fail
                description: OnLoss says what happens when the Secret and its ledger
                  are both gone.
                enum:
                - Fail
                - Regenerate
                type: string
              template:
                description: Template shapes the Secret.
                properties:
                  data:
                    additionalProperties:
                      description: TemplateText is a Go template.
                      maxLength: 262144
                      type: string
                    description: |-
                      Data maps each key to a Go template over the values. Without it, each
                      value is published under its own name.
                    maxProperties: 256
                    type: object
                    x-kubernetes-validations:
                    - message: a key must be at most 253 letters, digits, '-', '_'
                        and '.'
                      rule: self.all(key, size(key) <= 253 && key.matches('^[.]?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$'))
                  metadata:
                    description: Metadata is put on the Secret as written; it is not
                      templated.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        maxProperties: 64
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        maxProperties: 64
                        type: object
                    type: object
                  type:
                    description: Type is the Secret's type. The default is Opaque.
                    maxLength: 253
                    type: string
                type: object
              values:
                additionalProperties:
                  description: Value is one named value of a ManagedSecret.
                  properties:
                    configMapKeyRef:
                      description: ConfigMapKeyRef follows a key of a ConfigMap in
                        this namespace.
                      properties:
                        key:
                          description: Key is a key of a Secret or ConfigMap.
                          maxLength: 253
                          minLength: 1
                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                          type: string
                        name:
                          description: ObjectName is the name of a Secret, ConfigMap
                            or ServiceAccount.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    password:
                      description: Password generates a random password.
                      properties:
                        length:
                          default: 32
                          description: Length is the number of characters.
                          format: int32
                          maximum: 4096
                          minimum: 1
                          type: integer
                      type: object
                    secretKeyRef:
                      description: SecretKeyRef follows a key of a Secret in this
                        namespace.
                      properties:
                        key:
                          description: Key is a key of a Secret or ConfigMap.
                          maxLength: 253
                          minLength: 1
                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                          type: string
                        name:
                          description: ObjectName is the name of a Secret, ConfigMap
                            or ServiceAccount.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of password, secretKeyRef and configMapKeyRef
                    rule: '[has(self.password), has(self.secretKeyRef), has(self.configMapKeyRef)].exists_one(set,
                      set)'
                description: Values are the named values. Each has one source and
                  a life of its own.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: 'a value''s name must be a valid Secret key of at most
                    200 characters: letters, digits, ''-'', ''_'' and ''.'''
                  rule: self.all(name, size(name) <= 200 && name.matches('^[.]?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$'))
            type: object
            x-kubernetes-validations:
            - message: set at least one value, or template.data
              rule: (has(self.values) && size(self.values) > 0) || (has(self.template)
                && has(self.template.data) && size(self.template.data) > 0)
          status:
            default:
              observedGeneration: -1
            description: ManagedSecretStatus is what was last observed of a ManagedSecret.
            properties:
              conditions:
                description: Conditions holds Ready, and Stalled while a person has
                  to act.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              secretUID:
                description: |-
                  SecretUID identifies the Secret, so that it is still recognised after its
                  annotations have been wiped.
                type: string
              values:
                description: Values describes each generated value that has been stored.
                items:
                  description: ValueStatus describes a generated value without revealing
                    it.
                  properties:
                    changePending:
                      description: |-
                        ChangePending is true when the generator's parameters were edited after
                        the value was made. They take effect at the next rotation.
                      type: boolean
                    name:
                      type: string
                    revision:
                      description: Revision counts from 1, and rises each time the
                        value changes.
                      format: int64
                      type: integer
                    since:
                      description: Since is when this revision was stored.
                      format: date-time
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
