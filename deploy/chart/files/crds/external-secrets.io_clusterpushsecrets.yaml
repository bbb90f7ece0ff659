---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterpushsecrets.external-secrets.io
spec:
  group: external-secrets.io
  names:
    categories:
    - external-secrets
    kind: ClusterPushSecret
    listKind: ClusterPushSecretList
    plural: clusterpushsecrets
    singular: clusterpushsecret
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterPushSecret keeps a PushSecret in each of several namespaces.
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
            description: ClusterSpec describes the PushSecrets, and chooses their
              namespaces.
            properties:
              namespaceSelectors:
                description: NamespaceSelectors chooses each namespace that any of
                  them matches.
                items:
                  description: |-
                    A label selector is a label query over a set of resources. The result of matchLabels and
                    matchExpressions are ANDed. An empty label selector matches all objects. A null
                    label selector matches no objects.
                  properties:
                    matchExpressions:
                      description: matchExpressions is a list of label selector requirements.
                        The requirements are ANDed.
                      items:
                        description: |-
                          A label selector requirement is a selector that contains values, a key, and an operator that
                          relates the key and values.
                        properties:
                          key:
                            description: key is the label key that the selector applies
                              to.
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
                type: array
              pushSecretMetadata:
                description: Metadata is labels and annotations for another object.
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
              pushSecretName:
                description: PushSecretName is this object's own name if it is empty.
                type: string
              pushSecretSpec:
                description: Spec says what to push, and where.
                properties:
                  data:
                    items:
                      description: Data pushes one key, or all keys as one JSON object.
                      properties:
                        conversionStrategy:
                          default: None
                          description: ConversionStrategy says whether sequences such
                            as _U002f_ in the source's keys are turned back into characters.
                          enum:
                          - None
                          - ReverseUnicode
                          type: string
                        match:
                          description: Match pairs a key with a remote secret.
                          properties:
                            remoteRef:
                              description: RemoteRef names a remote secret, or one
                                member of it.
                              properties:
                                property:
                                  type: string
                                remoteKey:
                                  type: string
                              required:
                              - remoteKey
                              type: object
                            secretKey:
                              description: SecretKey is empty for all keys.
                              type: string
                          required:
                          - remoteRef
                          type: object
                        metadata:
                          description: Metadata is a PushSecretMetadata, whose spec
                            depends on the provider.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - match
                      type: object
                    type: array
                  dataTo:
                    items:
                      description: DataTo pushes each key that matches to a remote
                        secret of its own, or all of them to RemoteKey.
                      properties:
                        conversionStrategy:
                          default: None
                          description: ConversionStrategy says whether sequences such
                            as _U002f_ in the source's keys are turned back into characters.
                          enum:
                          - None
                          - ReverseUnicode
                          type: string
                        match:
                          description: KeyMatch chooses keys of the source.
                          properties:
                            regexp:
                              type: string
                          type: object
                        metadata:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        remoteKey:
                          type: string
                        rewrite:
                          description: Rewrite names the remote secrets, by regexp
                            or transform.
                          items:
                            description: Rewrite is one step that changes keys.
                            maxProperties: 1
                            minProperties: 1
                            properties:
                              merge:
                                description: RewriteMerge merges values that are JSON
                                  objects.
                                properties:
                                  conflictPolicy:
                                    default: Error
                                    description: ConflictPolicy says whether two objects
                                      may have the same member.
                                    enum:
                                    - Error
                                    - Ignore
                                    type: string
                                  into:
                                    type: string
                                  priority:
                                    description: Priority lists the keys that are
                                      merged last, and so win.
                                    items:
                                      type: string
                                    type: array
                                  priorityPolicy:
                                    default: Strict
                                    description: PriorityPolicy says whether those
                                      keys must exist.
                                    enum:
                                    - Strict
                                    - IgnoreNotFound
                                    type: string
                                  strategy:
                                    default: Extract
                                    description: Strategy is Extract, which makes
                                      a key of each member, or JSON, which adds the
                                      merged object under Into.
                                    enum:
                                    - Extract
                                    - JSON
                                    type: string
                                type: object
                              regexp:
                                description: RewriteRegexp replaces each match in
                                  each key.
                                properties:
                                  source:
                                    type: string
                                  target:
                                    description: Target can name groups, as $1 or
                                      ${name}.
                                    type: string
                                required:
                                - source
                                - target
                                type: object
                              transform:
                                description: RewriteTransform renders each new key
                                  from the old one, which is .value.
                                properties:
                                  template:
                                    type: string
                                required:
                                - template
                                type: object
                            type: object
                          type: array
                        storeRef:
                          description: StoreRef chooses among the stores of secretStoreRefs.
                          properties:
                            kind:
                              default: SecretStore
                              enum:
                              - SecretStore
                              - ClusterSecretStore
                              type: string
                            labelSelector:
                              description: |-
                                A label selector is a label query over a set of resources. The result of matchLabels and
                                matchExpressions are ANDed. An empty label selector matches all objects. A null
                                label selector matches no objects.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                            name:
                              type: string
                          type: object
                      type: object
                    type: array
                  deletionPolicy:
                    default: None
                    description: DeletionPolicy is None, or Delete, which removes
                      what was pushed when it is no longer asked for.
                    enum:
                    - None
                    - Delete
                    type: string
                  refreshInterval:
                    default: 1h0m0s
                    description: RefreshInterval is the time between checks of the
                      remote secrets.
                    maxLength: 64
                    type: string
                  secretStoreRefs:
                    description: SecretStoreRefs chooses the stores. Each gets all
                      of Data.
                    items:
                      description: StoreRef chooses stores of one kind, by name or
                        by labels.
                      properties:
                        kind:
                          default: SecretStore
                          enum:
                          - SecretStore
                          - ClusterSecretStore
                          type: string
                        labelSelector:
                          description: |-
                            A label selector is a label query over a set of resources. The result of matchLabels and
                            matchExpressions are ANDed. An empty label selector matches all objects. A null
                            label selector matches no objects.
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
                        name:
                          type: string
                      type: object
                    type: array
                  selector:
                    description: Selector chooses the source.
                    maxProperties: 1
                    minProperties: 1
                    properties:
                      generatorRef:
                        description: GeneratorRef names a generator.
                        properties:
                          apiVersion:
                            default: generators.external-secrets.io/v1alpha1
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      secret:
                        description: SecretSelector chooses Secrets of the same namespace.
                        properties:
                          name:
                            type: string
                          selector:
                            description: |-
                              A label selector is a label query over a set of resources. The result of matchLabels and
                              matchExpressions are ANDed. An empty label selector matches all objects. A null
                              label selector matches no objects.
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
                    type: object
                  template:
                    description: Template adds keys to those of the source.
                    properties:
                      data:
                        additionalProperties:
                          type: string
                        description: Data has a template for each key. It wins over
                          TemplateFrom.
                        type: object
                      engineVersion:
                        default: v2
                        description: EngineVersion must be v2.
                        type: string
                      mergePolicy:
                        default: Replace
                        description: MergePolicy is Replace, for only the rendered
                          keys, or Merge, which puts them over those that were read.
                        enum:
                        - Replace
                        - Merge
                        type: string
                      metadata:
                        description: TemplateMetadata has a template for each label
                          and annotation.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            type: object
                          finalizers:
                            description: Finalizers are added to the Secret, and never
                              removed.
                            items:
                              type: string
                            type: array
                          labels:
                            additionalProperties:
                              type: string
                            type: object
                        type: object
                      templateFrom:
                        items:
                          description: TemplateFrom takes templates from a ConfigMap,
                            a Secret or a text.
                          properties:
                            configMap:
                              description: TemplateRef names keys of an object in
                                the same namespace.
                              properties:
                                items:
                                  items:
                                    description: TemplateItem is one key that holds
                                      a template.
                                    properties:
                                      key:
                                        type: string
                                      templateAs:
                                        default: Values
                                        description: TemplateAs is Values, which renders
                                          to the key of the same name, or KeysAndValues,
                                          which renders to a YAML map.
                                        enum:
                                        - Values
                                        - KeysAndValues
                                        type: string
                                    required:
                                    - key
                                    type: object
                                  type: array
                                name:
                                  type: string
                              required:
                              - items
                              - name
                              type: object
                            literal:
                              description: Literal renders to a YAML map of keys and
                                values.
                              type: string
                            secret:
                              description: TemplateRef names keys of an object in
                                the same namespace.
                              properties:
                                items:
                                  items:
                                    description: TemplateItem is one key that holds
                                      a template.
                                    properties:
                                      key:
                                        type: string
                                      templateAs:
                                        default: Values
                                        description: TemplateAs is Values, which renders
                                          to the key of the same name, or KeysAndValues,
                                          which renders to a YAML map.
                                        enum:
                                        - Values
                                        - KeysAndValues
                                        type: string
                                    required:
                                    - key
                                    type: object
                                  type: array
                                name:
                                  type: string
                              required:
                              - items
                              - name
                              type: object
                            target:
                              default: Data
                              description: Target is Data, Annotations or Labels.
                              type: string
                            valuesDecodingStrategy:
                              description: DecodingStrategy says how a value is encoded
                                in the store.
                              enum:
                              - None
                              - Base64
                              - Base64URL
                              - Auto
                              type: string
                          type: object
                        type: array
                      type:
                        type: string
                    type: object
                  updatePolicy:
                    default: Replace
                    description: UpdatePolicy is Replace, or IfNotExists, which never
                      changes a remote value.
                    enum:
                    - Replace
                    - IfNotExists
                    type: string
                required:
                - secretStoreRefs
                - selector
                type: object
              refreshTime:
                description: RefreshTime has no effect, because Keyward watches the
                  namespaces and the PushSecrets.
                maxLength: 64
                type: string
            required:
            - pushSecretSpec
            type: object
          status:
            description: ClusterStatus says which namespaces have their PushSecret.
            properties:
              conditions:
                items:
                  description: Condition is one fact about an object's state.
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              failedNamespaces:
                description: FailedNamespaces lists, in order, those where it could
                  not be written.
                items:
                  description: NamespaceFailure says why a namespace does not have
                    its object.
                  properties:
                    namespace:
                      type: string
                    reason:
                      type: string
                  required:
                  - namespace
                  type: object
                type: array
              provisionedNamespaces:
                description: ProvisionedNamespaces lists, in order, the namespaces
                  that have their object.
                items:
                  type: string
                type: array
              pushSecretName:
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
