---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: externalsecrets.external-secrets.io
spec:
  group: external-secrets.io
  names:
    categories:
    - external-secrets
    kind: ExternalSecret
    listKind: ExternalSecretList
    plural: externalsecrets
    shortNames:
    - es
    singular: externalsecret
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.secretStoreRef.kind
      name: StoreType
      type: string
    - jsonPath: .spec.secretStoreRef.name
      name: Store
      type: string
    - jsonPath: .spec.refreshInterval
      name: Refresh Interval
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.refreshTime
      name: Last Sync
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: ExternalSecret makes a Secret from remote secrets and generators.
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
            description: ExternalSecretSpec says what to read, when, and which Secret
              to make of it.
            properties:
              data:
                description: Data gives one key for each entry. It wins over DataFrom.
                items:
                  description: Data fills one key from a remote secret.
                  properties:
                    remoteRef:
                      description: RemoteRef names a remote secret, or a part of one.
                      properties:
                        conversionStrategy:
                          description: ConversionStrategy says what becomes of a character
                            that a key cannot have.
                          enum:
                          - Default
                          - Unicode
                          type: string
                        decodingStrategy:
                          description: DecodingStrategy says how a value is encoded
                            in the store.
                          enum:
                          - None
                          - Base64
                          - Base64URL
                          - Auto
                          type: string
                        key:
                          type: string
                        metadataPolicy:
                          description: MetadataPolicy says whether a remote secret's
                            tags are read in place of its value.
                          enum:
                          - None
                          - Fetch
                          type: string
                        nullBytePolicy:
                          description: NullBytePolicy says whether a value may have
                            a zero byte.
                          enum:
                          - Ignore
                          - Fail
                          type: string
                        property:
                          description: Property is a member's name, or else a gjson
                            path.
                          type: string
                        version:
                          type: string
                      required:
                      - key
                      type: object
                    secretKey:
                      type: string
                    sourceRef:
                      description: SourceRef names another store. A generator is refused
                        here.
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
                        storeRef:
                          description: StoreRef names a store.
                          properties:
                            kind:
                              description: Kind is SecretStore if it is empty.
                              enum:
                              - SecretStore
                              - ClusterSecretStore
                              type: string
                            name:
                              type: string
                          type: object
                      type: object
                  required:
                  - remoteRef
                  - secretKey
                  type: object
                type: array
              dataFrom:
                description: DataFrom gives many keys for each entry. A later entry
                  wins.
                items:
                  description: DataFrom fills many keys, from one of Extract, Find
                    and a generator.
                  properties:
                    extract:
                      description: Extract gives a key for each member of a JSON object.
                      properties:
                        conversionStrategy:
                          description: ConversionStrategy says what becomes of a character
                            that a key cannot have.
                          enum:
                          - Default
                          - Unicode
                          type: string
                        decodingStrategy:
                          description: DecodingStrategy says how a value is encoded
                            in the store.
                          enum:
                          - None
                          - Base64
                          - Base64URL
                          - Auto
                          type: string
                        key:
                          type: string
                        metadataPolicy:
                          description: MetadataPolicy says whether a remote secret's
                            tags are read in place of its value.
                          enum:
                          - None
                          - Fetch
                          type: string
                        nullBytePolicy:
                          description: NullBytePolicy says whether a value may have
                            a zero byte.
                          enum:
                          - Ignore
                          - Fail
                          type: string
                        property:
                          description: Property is a member's name, or else a gjson
                            path.
                          type: string
                        version:
                          type: string
                      required:
                      - key
                      type: object
                    find:
                      description: Find gives a key for each remote secret that matches.
                      properties:
                        conversionStrategy:
                          description: ConversionStrategy says what becomes of a character
                            that a key cannot have.
                          enum:
                          - Default
                          - Unicode
                          type: string
                        decodingStrategy:
                          description: DecodingStrategy says how a value is encoded
                            in the store.
                          enum:
                          - None
                          - Base64
                          - Base64URL
                          - Auto
                          type: string
                        name:
                          description: FindName chooses remote secrets by their names.
                          properties:
                            regexp:
                              description: RegExp must be found somewhere in the name.
                              type: string
                          type: object
                        nullBytePolicy:
                          description: NullBytePolicy says whether a value may have
                            a zero byte.
                          enum:
                          - Ignore
                          - Fail
                          type: string
                        path:
                          description: Path is where the search begins.
                          type: string
                        tags:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                    rewrite:
                      description: Rewrite changes the keys, step by step. It takes
                        the place of conversionStrategy.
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
                                description: Priority lists the keys that are merged
                                  last, and so win.
                                items:
                                  type: string
                                type: array
                              priorityPolicy:
                                default: Strict
                                description: PriorityPolicy says whether those keys
                                  must exist.
                                enum:
                                - Strict
                                - IgnoreNotFound
                                type: string
                              strategy:
                                default: Extract
                                description: Strategy is Extract, which makes a key
                                  of each member, or JSON, which adds the merged object
                                  under Into.
                                enum:
                                - Extract
                                - JSON
                                type: string
                            type: object
                          regexp:
                            description: RewriteRegexp replaces each match in each
                              key.
                            properties:
                              source:
                                type: string
                              target:
                                description: Target can name groups, as $1 or ${name}.
                                type: string
                            required:
                            - source
                            - target
                            type: object
                          transform:
                            description: RewriteTransform renders each new key from
                              the old one, which is .value.
                            properties:
                              template:
                                type: string
                            required:
                            - template
                            type: object
                        type: object
                      type: array
                    sourceRef:
                      description: SourceRef names the store or the generator of one
                        entry.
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
                        storeRef:
                          description: StoreRef names a store.
                          properties:
                            kind:
                              description: Kind is SecretStore if it is empty.
                              enum:
                              - SecretStore
                              - ClusterSecretStore
                              type: string
                            name:
                              type: string
                          type: object
                      type: object
                  type: object
                type: array
              refreshInterval:
                default: 1h0m0s
                description: RefreshInterval is the time between refreshes under Periodic.
                  With 0 there is only the first.
                maxLength: 64
                type: string
              refreshPolicy:
                description: RefreshPolicy is Periodic if it is empty.
                enum:
                - Periodic
                - OnChange
                - CreatedOnce
                type: string
              secretStoreRef:
                description: SecretStoreRef is the store of each entry that names
                  none.
                properties:
                  kind:
                    description: Kind is SecretStore if it is empty.
                    enum:
                    - SecretStore
                    - ClusterSecretStore
                    type: string
                  name:
                    type: string
                type: object
              syncWindows:
                description: SyncWindows holds back the refreshes that the interval
                  brings.
                properties:
                  kind:
                    enum:
                    - allow
                    - deny
                    type: string
                  windows:
                    items:
                      description: SyncWindow opens at each time of a schedule.
                      properties:
                        duration:
                          description: Duration is a length of time as Go writes it,
                            such as 90s or 1h30m.
                          maxLength: 64
                          type: string
                        schedule:
                          description: Schedule is five cron fields, or a form such
                            as @daily.
                          type: string
                      required:
                      - duration
                      - schedule
                      type: object
                    minItems: 1
                    type: array
                required:
                - kind
                - windows
                type: object
              target:
                default:
                  creationPolicy: Owner
                  deletionPolicy: Retain
                description: Target describes the Secret.
                properties:
                  creationPolicy:
                    default: Owner
                    description: CreationPolicy says whether the Secret is created,
                      and whether other writers' keys stay in it.
                    enum:
                    - Owner
                    - Orphan
                    - Merge
                    - CreateOrMerge
                    - None
                    type: string
                  deletionPolicy:
                    default: Retain
                    description: DeletionPolicy says what happens when a remote secret
                      is not found.
                    enum:
                    - Retain
                    - Merge
                    - Delete
                    type: string
                  immutable:
                    type: boolean
                  manifest:
                    description: Manifest asks for a target that is not a Secret.
                      Keyward refuses it.
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                    required:
                    - apiVersion
                    - kind
                    type: object
                  name:
                    description: Name is the ExternalSecret's own if it is empty.
                    type: string
                  template:
                    description: Template renders a Secret's data and metadata from
                      the keys that were read.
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
                type: object
            type: object
            x-kubernetes-validations:
            - message: either data or dataFrom must be set
              rule: has(self.data) && size(self.data) > 0 || has(self.dataFrom) &&
                size(self.dataFrom) > 0
            - message: deletionPolicy Delete does not go with creationPolicy Merge,
                CreateOrMerge or None
              rule: '!has(self.target) || !has(self.target.deletionPolicy) || !has(self.target.creationPolicy)
                || self.target.deletionPolicy != ''Delete'' || self.target.creationPolicy
                in [''Owner'', ''Orphan'']'
            - message: deletionPolicy Merge does not go with creationPolicy None
              rule: '!has(self.target) || !has(self.target.deletionPolicy) || !has(self.target.creationPolicy)
                || self.target.deletionPolicy != ''Merge'' || self.target.creationPolicy
                != ''None'''
            - message: an ExternalSecret may not make a bootstrap token
              rule: '!has(self.target) || !has(self.target.template) || !has(self.target.template.type)
                || self.target.template.type != ''bootstrap.kubernetes.io/token'''
          status:
            description: ExternalSecretStatus is the outcome of the last refresh.
            properties:
              binding:
                description: Binding names the Secret.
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
              refreshTime:
                description: RefreshTime is when the last refresh that succeeded began.
                format: date-time
                nullable: true
                type: string
              syncedResourceVersion:
                description: SyncedResourceVersion stands for the generation, labels
                  and annotations that the object had then.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.secretStoreRef.kind
      name: StoreType
      type: string
    - jsonPath: .spec.secretStoreRef.name
      name: Store
      type: string
    - jsonPath: .spec.refreshInterval
      name: Refresh Interval
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.refreshTime
      name: Last Sync
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: ExternalSecret is the same as in v1.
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
            description: ExternalSecretSpec says what to read, when, and which Secret
              to make of it.
            properties:
              data:
                description: Data gives one key for each entry. It wins over DataFrom.
                items:
                  description: Data fills one key from a remote secret.
                  properties:
                    remoteRef:
                      description: RemoteRef names a remote secret, or a part of one.
                      properties:
                        conversionStrategy:
                          description: ConversionStrategy says what becomes of a character
                            that a key cannot have.
                          enum:
                          - Default
                          - Unicode
                          type: string
                        decodingStrategy:
                          description: DecodingStrategy says how a value is encoded
                            in the store.
                          enum:
                          - None
                          - Base64
                          - Base64URL
                          - Auto
                          type: string
                        key:
                          type: string
                        metadataPolicy:
                          description: MetadataPolicy says whether a remote secret's
                            tags are read in place of its value.
                          enum:
                          - None
                          - Fetch
                          type: string
                        nullBytePolicy:
                          description: NullBytePolicy says whether a value may have
                            a zero byte.
                          enum:
                          - Ignore
                          - Fail
                          type: string
                        property:
                          description: Property is a member's name, or else a gjson
                            path.
                          type: string
                        version:
                          type: string
                      required:
                      - key
                      type: object
                    secretKey:
                      type: string
                    sourceRef:
                      description: SourceRef names another store. A generator is refused
                        here.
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
                        storeRef:
                          description: StoreRef names a store.
                          properties:
                            kind:
                              description: Kind is SecretStore if it is empty.
                              enum:
                              - SecretStore
                              - ClusterSecretStore
                              type: string
                            name:
                              type: string
                          type: object
                      type: object
                  required:
                  - remoteRef
                  - secretKey
                  type: object
                type: array
              dataFrom:
                description: DataFrom gives many keys for each entry. A later entry
                  wins.
                items:
                  description: DataFrom fills many keys, from one of Extract, Find
                    and a generator.
                  properties:
                    extract:
                      description: Extract gives a key for each member of a JSON object.
                      properties:
                        conversionStrategy:
                          description: ConversionStrategy says what becomes of a character
                            that a key cannot have.
                          enum:
                          - Default
                          - Unicode
                          type: string
                        decodingStrategy:
                          description: DecodingStrategy says how a value is encoded
                            in the store.
                          enum:
                          - None
                          - Base64
                          - Base64URL
                          - Auto
                          type: string
                        key:
                          type: string
                        metadataPolicy:
                          description: MetadataPolicy says whether a remote secret's
                            tags are read in place of its value.
                          enum:
                          - None
                          - Fetch
                          type: string
                        nullBytePolicy:
                          description: NullBytePolicy says whether a value may have
                            a zero byte.
                          enum:
                          - Ignore
                          - Fail
                          type: string
                        property:
                          description: Property is a member's name, or else a gjson
                            path.
                          type: string
                        version:
                          type: string
                      required:
                      - key
                      type: object
                    find:
                      description: Find gives a key for each remote secret that matches.
                      properties:
                        conversionStrategy:
                          description: ConversionStrategy says what becomes of a character
                            that a key cannot have.
                          enum:
                          - Default
                          - Unicode
                          type: string
                        decodingStrategy:
                          description: DecodingStrategy says how a value is encoded
                            in the store.
                          enum:
                          - None
                          - Base64
                          - Base64URL
                          - Auto
                          type: string
                        name:
                          description: FindName chooses remote secrets by their names.
                          properties:
                            regexp:
                              description: RegExp must be found somewhere in the name.
                              type: string
                          type: object
                        nullBytePolicy:
                          description: NullBytePolicy says whether a value may have
                            a zero byte.
                          enum:
                          - Ignore
                          - Fail
                          type: string
                        path:
                          description: Path is where the search begins.
                          type: string
                        tags:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                    rewrite:
                      description: Rewrite changes the keys, step by step. It takes
                        the place of conversionStrategy.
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
                                description: Priority lists the keys that are merged
                                  last, and so win.
                                items:
                                  type: string
                                type: array
                              priorityPolicy:
                                default: Strict
                                description: PriorityPolicy says whether those keys
                                  must exist.
                                enum:
                                - Strict
                                - IgnoreNotFound
                                type: string
                              strategy:
                                default: Extract
                                description: Strategy is Extract, which makes a key
                                  of each member, or JSON, which adds the merged object
                                  under Into.
                                enum:
                                - Extract
                                - JSON
                                type: string
                            type: object
                          regexp:
                            description: RewriteRegexp replaces each match in each
                              key.
                            properties:
                              source:
                                type: string
                              target:
                                description: Target can name groups, as $1 or ${name}.
                                type: string
                            required:
                            - source
                            - target
                            type: object
                          transform:
                            description: RewriteTransform renders each new key from
                              the old one, which is .value.
                            properties:
                              template:
                                type: string
                            required:
                            - template
                            type: object
                        type: object
                      type: array
                    sourceRef:
                      description: SourceRef names the store or the generator of one
                        entry.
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
                        storeRef:
                          description: StoreRef names a store.
                          properties:
                            kind:
                              description: Kind is SecretStore if it is empty.
                              enum:
                              - SecretStore
                              - ClusterSecretStore
                              type: string
                            name:
                              type: string
                          type: object
                      type: object
                  type: object
                type: array
              refreshInterval:
                default: 1h0m0s
                description: RefreshInterval is the time between refreshes under Periodic.
                  With 0 there is only the first.
                maxLength: 64
                type: string
              refreshPolicy:
                description: RefreshPolicy is Periodic if it is empty.
                enum:
                - Periodic
                - OnChange
                - CreatedOnce
                type: string
              secretStoreRef:
                description: SecretStoreRef is the store of each entry that names
                  none.
                properties:
                  kind:
                    description: Kind is SecretStore if it is empty.
                    enum:
                    - SecretStore
                    - ClusterSecretStore
                    type: string
                  name:
                    type: string
                type: object
              syncWindows:
                description: SyncWindows holds back the refreshes that the interval
                  brings.
                properties:
                  kind:
                    enum:
                    - allow
                    - deny
                    type: string
                  windows:
                    items:
                      description: SyncWindow opens at each time of a schedule.
                      properties:
                        duration:
                          description: Duration is a length of time as Go writes it,
                            such as 90s or 1h30m.
                          maxLength: 64
                          type: string
                        schedule:
                          description: Schedule is five cron fields, or a form such
                            as @daily.
                          type: string
                      required:
                      - duration
                      - schedule
                      type: object
                    minItems: 1
                    type: array
                required:
                - kind
                - windows
                type: object
              target:
                default:
                  creationPolicy: Owner
                  deletionPolicy: Retain
                description: Target describes the Secret.
                properties:
                  creationPolicy:
                    default: Owner
                    description: CreationPolicy says whether the Secret is created,
                      and whether other writers' keys stay in it.
                    enum:
                    - Owner
                    - Orphan
                    - Merge
                    - CreateOrMerge
                    - None
                    type: string
                  deletionPolicy:
                    default: Retain
                    description: DeletionPolicy says what happens when a remote secret
                      is not found.
                    enum:
                    - Retain
                    - Merge
                    - Delete
                    type: string
                  immutable:
                    type: boolean
                  manifest:
                    description: Manifest asks for a target that is not a Secret.
                      Keyward refuses it.
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                    required:
                    - apiVersion
                    - kind
                    type: object
                  name:
                    description: Name is the ExternalSecret's own if it is empty.
                    type: string
                  template:
                    description: Template renders a Secret's data and metadata from
                      the keys that were read.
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
                type: object
            type: object
          status:
            description: ExternalSecretStatus is the outcome of the last refresh.
            properties:
              binding:
                description: Binding names the Secret.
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
              refreshTime:
                description: RefreshTime is when the last refresh that succeeded began.
                format: date-time
                nullable: true
                type: string
              syncedResourceVersion:
                description: SyncedResourceVersion stands for the generation, labels
                  and annotations that the object had then.
                type: string
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
