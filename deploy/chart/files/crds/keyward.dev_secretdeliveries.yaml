---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: secretdeliveries.keyward.dev
spec:
  group: keyward.dev
  names:
    categories:
    - keyward
    kind: SecretDelivery
    listKind: SecretDeliveryList
    plural: secretdeliveries
    shortNames:
    - sdel
    singular: secretdelivery
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.source.name
      name: Source
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.targets.current
      name: Current
      type: integer
    - jsonPath: .status.targets.wanted
      name: Wanted
      type: integer
    - jsonPath: .status.targets.skipped
      name: Skipped
      type: integer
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
        description: SecretDelivery keeps copies of a Secret or ConfigMap in other
          places.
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
            description: SecretDeliverySpec says what is copied, and where to.
            properties:
              copyMetadata:
                description: |-
                  CopyMetadata chooses labels and annotations of the source to copy. By
                  default none are. The marks of deployment and replication tools never are.
                properties:
                  annotations:
                    items:
                      description: MetadataPattern is the name of a label or annotation,
                        or a glob with * and ?.
                      maxLength: 317
                      minLength: 1
                      pattern: ^[-._/a-zA-Z0-9*?]+$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  labels:
                    items:
                      description: MetadataPattern is the name of a label or annotation,
                        or a glob with * and ?.
                      maxLength: 317
                      minLength: 1
                      pattern: ^[-._/a-zA-Z0-9*?]+$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              deletionPolicy:
                description: |-
                  DeletionPolicy says whether the copies in clusters outlive this object. The default
                  is Delete. A copy that stops being selected is removed under either.
                enum:
                - Retain
                - Delete
                type: string
              keys:
                description: Keys chooses and renames keys. By default all are copied
                  as they are.
                properties:
                  exclude:
                    description: Exclude lists keys to leave out, as names or globs.
                      It outranks Include.
                    items:
                      description: KeyPattern is a key, or a glob with * and ?.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[-._a-zA-Z0-9*?]+$
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  include:
                    description: Include lists the only keys to copy, as names or
                      globs.
                    items:
                      description: KeyPattern is a key, or a glob with * and ?.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[-._a-zA-Z0-9*?]+$
                      type: string
                    maxItems: 256
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  rename:
                    additionalProperties:
                      description: Key is a key of a Secret or ConfigMap.
                      maxLength: 253
                      minLength: 1
                      pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                      type: string
                    description: Rename maps a key of the source to its name in the
                      copies.
                    maxProperties: 256
                    type: object
                    x-kubernetes-validations:
                    - message: a key must be at most 253 letters, digits, '-', '_'
                        and '.'
                      rule: self.all(key, size(key) <= 253 && key.matches('^[.]?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$'))
                type: object
              source:
                description: Source is the object to copy, in this namespace.
                properties:
                  kind:
                    default: Secret
                    description: Kind is that of the source, and of its copies.
                    enum:
                    - Secret
                    - ConfigMap
                    type: string
                  name:
                    description: ObjectName is the name of a Secret, ConfigMap or
                      ServiceAccount.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
              suspend:
                description: |-
                  Suspend leaves the copies as they are. A namespace that withdraws its
                  consent still has its copy removed.
                type: boolean
              to:
                description: To lists the destinations, which add up.
                items:
                  description: Destination is one set of places that get a copy.
                  properties:
                    attachTo:
                      description: |-
                        AttachTo lists ServiceAccounts, by name or glob, whose imagePullSecrets get
                        the copy in their namespace.
                      items:
                        description: KeyPattern is a key, or a glob with * and ?.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[-._a-zA-Z0-9*?]+$
                        type: string
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                    clusters:
                      description: Clusters chooses members.
                      properties:
                        exclude:
                          description: Exclude lists members to leave out, by name
                            or glob.
                          items:
                            description: NamespacePattern is the name of a namespace,
                              or a glob with * and ?.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[a-z0-9*?]([-a-z0-9*?]*[a-z0-9*?])?$
                            type: string
                          maxItems: 1024
                          type: array
                          x-kubernetes-list-type: atomic
                        names:
                          description: Names lists members by name or glob.
                          items:
                            description: NamespacePattern is the name of a namespace,
                              or a glob with * and ?.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[a-z0-9*?]([-a-z0-9*?]*[a-z0-9*?])?$
                            type: string
                          maxItems: 1024
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        selector:
                          description: Selector chooses members by label. An empty
                            one matches all.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: set names, selector or both
                        rule: has(self.names) || has(self.selector)
                    collect:
                      description: Collect brings each member's minted token back
                        to this namespace.
                      properties:
                        name:
                          description: Name begins the name of each Secret in this
                            namespace. A dash and the member's name follow.
                          maxLength: 180
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    name:
                      description: Name is the name of the copies. The default is
                        the source's.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    namespaces:
                      description: |-
                        Namespaces chooses namespaces of those members, or else of this cluster.
                        On a member the default is the delivery's own.
                      properties:
                        exclude:
                          description: Exclude lists namespaces to leave out, by name
                            or glob.
                          items:
                            description: NamespacePattern is the name of a namespace,
                              or a glob with * and ?.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[a-z0-9*?]([-a-z0-9*?]*[a-z0-9*?])?$
                            type: string
                          maxItems: 1024
                          type: array
                          x-kubernetes-list-type: atomic
                        names:
                          description: Names lists namespaces by name or glob.
                          items:
                            description: NamespacePattern is the name of a namespace,
                              or a glob with * and ?.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[a-z0-9*?]([-a-z0-9*?]*[a-z0-9*?])?$
                            type: string
                          maxItems: 1024
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        selector:
                          description: Selector chooses namespaces by label. An empty
                            one matches all.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: set names, selector or both
                        rule: has(self.names) || has(self.selector)
                    store:
                      description: Store is a secret in a secret manager.
                      properties:
                        adopt:
                          description: Adopt writes to a secret, or with properties
                            to a property, that is there already and is not Keyward's.
                          type: boolean
                        checkInterval:
                          description: CheckInterval is about how often the remote
                            secret is checked for drift. The default is 30m.
                          maxLength: 32
                          minLength: 2
                          pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                          type: string
                        deletionPolicy:
                          description: DeletionPolicy says whether the remote secret
                            outlives this destination. The default is Retain.
                          enum:
                          - Retain
                          - Delete
                          type: string
                        key:
                          description: Key is the secret's name or path there. It
                            is required, except in a value that has find.
                          maxLength: 512
                          minLength: 1
                          type: string
                        kind:
                          default: Store
                          description: Kind is Store, of this namespace, or ClusterStore.
                          enum:
                          - Store
                          - ClusterStore
                          type: string
                        name:
                          description: Name is the store's.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        properties:
                          additionalProperties:
                            description: Key is a key of a Secret or ConfigMap.
                            maxLength: 253
                            minLength: 1
                            pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                            type: string
                          description: |-
                            Properties sets these properties of a JSON object, each to the key that it
                            names, and keeps the remote secret's other properties.
                          maxProperties: 32
                          minProperties: 1
                          type: object
                        raw:
                          description: |-
                            Raw publishes the bytes of this one key, as the copies would name it. By
                            default all keys are published, as a JSON object.
                          maxLength: 253
                          minLength: 1
                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                          type: string
                        retention:
                          description: Retention retires older versions that Keyward
                            wrote. By default all stay.
                          properties:
                            destroy:
                              description: Destroy destroys the others for good, where
                                they would be disabled.
                              type: boolean
                            versions:
                              description: Versions counts the current one too.
                              format: int32
                              maximum: 1000
                              minimum: 1
                              type: integer
                          required:
                          - versions
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: properties goes with neither raw nor retention
                        rule: '!has(self.properties) || !(has(self.raw) || has(self.retention))'
                      - message: key is required
                        rule: has(self.key)
                    tokens:
                      description: Tokens says how a service-account token reaches
                        members. The default is Mint.
                      enum:
                      - Mint
                      - Share
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: set namespaces, clusters or both, or else store
                    rule: (has(self.namespaces) || has(self.clusters)) != has(self.store)
                  - message: tokens and collect are for clusters, and attachTo is
                      not
                    rule: 'has(self.clusters) ? !has(self.attachTo) : !(has(self.tokens)
                      || has(self.collect))'
                  - message: only a minted token can be collected
                    rule: '!(has(self.collect) && has(self.tokens) && self.tokens
                      == ''Share'')'
                  - message: name and attachTo are for namespaces, not for a store
                    rule: '!has(self.store) || !(has(self.name) || has(self.attachTo))'
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
            required:
            - source
            - to
            type: object
          status:
            default:
              observedGeneration: -1
            description: SecretDeliveryStatus is what was last observed of a SecretDelivery.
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
              problems:
                description: Problems lists the first targets, by name, that are not
                  as they should be.
                items:
                  description: TargetProblem says what is wrong with one target.
                  properties:
                    message:
                      description: Message names the cause and the remedy.
                      type: string
                    reason:
                      description: Reason is as in conditions.
                      type: string
                    target:
                      description: Target is the copy, as namespace/name and any member;
                        or a member; or a store and a key.
                      type: string
                  required:
                  - message
                  - reason
                  - target
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              published:
                description: Published lists the remote secrets that have been written,
                  and their versions.
                items:
                  description: PublishedStatus is a remote secret that a delivery
                    has written to, or is about to.
                  properties:
                    deletionPolicy:
                      description: DeletionPolicy is remembered for when the destination
                        leaves the spec.
                      enum:
                      - Retain
                      - Delete
                      type: string
                    key:
                      description: Key is the secret's name or path there. It is required,
                        except in a value that has find.
                      maxLength: 512
                      minLength: 1
                      type: string
                    kind:
                      default: Store
                      description: Kind is Store, of this namespace, or ClusterStore.
                      enum:
                      - Store
                      - ClusterStore
                      type: string
                    name:
                      description: Name is the store's.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    version:
                      description: Version is the remote version that last held the
                        current value. It is empty before the first.
                      type: string
                  required:
                  - name
                  - version
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              targets:
                description: Targets counts the copies.
                properties:
                  current:
                    description: Current is the number of those that hold the current
                      value.
                    format: int32
                    type: integer
                  skipped:
                    description: |-
                      Skipped is the number of selected namespaces and members that get no copy: those that
                      are terminating, or that only match a pattern and have not consented.
                    format: int32
                    type: integer
                  wanted:
                    description: Wanted is the number of copies that there should
                      be.
                    format: int32
                    type: integer
                required:
                - current
                - skipped
                - wanted
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
