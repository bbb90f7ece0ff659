---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: memberclusters.keyward.dev
spec:
  group: keyward.dev
  names:
    categories:
    - keyward
    kind: MemberCluster
    listKind: MemberClusterList
    plural: memberclusters
    shortNames:
    - member
    singular: membercluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.version
      name: Version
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
        description: |-
          MemberCluster is another cluster that deliveries can reach. Its credential is
          in the system namespace.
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
            description: MemberClusterSpec says how to reach a member, and who may
              write what there.
            properties:
              allowedNamespaces:
                description: AllowedNamespaces, of this cluster, may deliver to the
                  member. By default none may.
                properties:
                  exclude:
                    description: Exclude lists namespaces to leave out, by name or
                      glob.
                    items:
                      description: NamespacePattern is the name of a namespace, or
                        a glob with * and ?.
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
                      description: NamespacePattern is the name of a namespace, or
                        a glob with * and ?.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[a-z0-9*?]([-a-z0-9*?]*[a-z0-9*?])?$
                      type: string
                    maxItems: 1024
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  selector:
                    description: Selector chooses namespaces by label. An empty one
                      matches all.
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
              createNamespaces:
                description: |-
                  CreateNamespaces has a missing namespace created when a delivery names it.
                  None is ever deleted.
                type: boolean
              endpoint:
                description: Endpoint is an API server, with a token for it.
                properties:
                  secret:
                    description: Secret has the key token, and ca.crt unless the system's
                      authorities will do.
                    properties:
                      name:
                        description: ObjectName is the name of a Secret, ConfigMap
                          or ServiceAccount.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  server:
                    description: Server is its https URL.
                    maxLength: 2048
                    pattern: ^https://[^\s@?#]+$
                    type: string
                  tlsServerName:
                    description: TLSServerName is the name in the server's certificate,
                      if that is not its host.
                    maxLength: 253
                    type: string
                required:
                - secret
                - server
                type: object
              kubeconfig:
                description: Kubeconfig is a Secret that holds one.
                properties:
                  context:
                    description: Context is by default the file's current one.
                    maxLength: 512
                    type: string
                  key:
                    description: Key is by default kubeconfig, or else value, as Cluster
                      API has it.
                    maxLength: 253
                    minLength: 1
                    pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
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
              restarts:
                description: |-
                  Restarts lets the hub restart the workloads there that have opted in, and follow
                  a change into its pods. The credential needs the rights that `keyward join --restarts` grants.
                type: boolean
              targetNamespaces:
                description: |-
                  TargetNamespaces is where they may deliver to, by name or glob. {namespace}
                  stands for the delivery's own, which is the default.
                items:
                  description: TargetNamespace is the name of a namespace, or a glob
                    with *, ? and {namespace}.
                  maxLength: 80
                  pattern: ^([-a-z0-9*?]|\{namespace\})+$
                  type: string
                maxItems: 1024
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              tokens:
                description: Tokens says what deliveries may do with service-account
                  tokens there.
                properties:
                  collect:
                    description: Collect lets a delivery bring back the token of an
                      account that Keyward created for it.
                    type: boolean
                  existingAccounts:
                    description: ExistingAccounts also mints them for any other account
                      of a target namespace.
                    type: boolean
                type: object
              watchNamespaces:
                description: |-
                  WatchNamespaces is the only namespaces to look at there, for a credential
                  that has rights in just those. By default all are watched.
                items:
                  description: NamespaceName is the name of a namespace.
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
            type: object
            x-kubernetes-validations:
            - message: set exactly one of kubeconfig and endpoint
              rule: has(self.kubeconfig) != has(self.endpoint)
          status:
            default:
              observedGeneration: -1
            description: MemberClusterStatus is what was last observed of a member.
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
              hubID:
                description: HubID is this cluster's name in the copies there.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              version:
                description: Version is the member's Kubernetes version, when it last
                  answered.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be at most 63 characters, with no dot
          rule: size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
