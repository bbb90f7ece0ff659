---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterstores.keyward.dev
spec:
  group: keyward.dev
  names:
    categories:
    - keyward
    kind: ClusterStore
    listKind: ClusterStoreList
    plural: clusterstores
    singular: clusterstore
  scope: Cluster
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
        description: |-
          ClusterStore is a secret manager that an administrator offers to namespaces.
          Its credentials and accounts are in the system namespace.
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
            description: ClusterStoreSpec adds who may use the store, and for what.
            properties:
              allowedNamespaces:
                description: AllowedNamespaces may use the store. By default none
                  may.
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
              aws:
                description: AWS is AWS Secrets Manager or Parameter Store.
                properties:
                  auth:
                    description: AWSAuth is how to prove an identity to AWS.
                    properties:
                      accessKey:
                        description: AWSAccessKey names the keys of Secrets that hold
                          an access key.
                        properties:
                          id:
                            description: KeyRef names one key of an object in the
                              same namespace.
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
                          secret:
                            description: KeyRef names one key of an object in the
                              same namespace.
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
                          sessionToken:
                            description: KeyRef names one key of an object in the
                              same namespace.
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
                        required:
                        - id
                        - secret
                        type: object
                      ambient:
                        description: Ambient is the controller's own cloud identity.
                          Only a ClusterStore, or a ManagedSecret in the system namespace,
                          can use it.
                        type: object
                      assumeRoles:
                        description: AssumeRoles are assumed in turn, the first with
                          the credential above and each later one with the role before
                          it.
                        items:
                          description: AWSRole is one role of a chain.
                          properties:
                            externalID:
                              description: ExternalID is the one that the role's trust
                                policy asks for.
                              maxLength: 1224
                              minLength: 2
                              type: string
                            roleARN:
                              description: RoleARN is the role to assume.
                              maxLength: 2048
                              minLength: 1
                              type: string
                          required:
                          - roleARN
                          type: object
                        maxItems: 5
                        type: array
                        x-kubernetes-list-type: atomic
                      webIdentity:
                        description: AWSWebIdentity exchanges a ServiceAccount's token
                          for a role.
                        properties:
                          audience:
                            description: |-
                              Audience is the token's, and one that the identity provider in IAM accepts.
                              The default is sts.amazonaws.com. It may not be the API server's own.
                            maxLength: 1024
                            type: string
                          roleARN:
                            description: RoleARN is the role to assume.
                            maxLength: 2048
                            minLength: 1
                            type: string
                          serviceAccountName:
                            description: 'ServiceAccountName needs, except in a ClusterStore,
                              the annotation keyward.dev/allow-tokens: "true".'
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - roleARN
                        - serviceAccountName
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of accessKey, webIdentity and ambient
                      rule: '[has(self.accessKey), has(self.webIdentity), has(self.ambient)].exists_one(set,
                        set)'
                  endpoint:
                    description: Endpoint replaces the region's.
                    maxLength: 2048
                    type: string
                  parameterTier:
                    description: |-
                      ParameterTier is that of the parameters that Keyward writes. The default is Standard, for up
                      to 4 KiB. Advanced takes 8 KiB, is billed, and cannot be undone for a parameter.
                    enum:
                    - Standard
                    - Advanced
                    type: string
                  region:
                    description: Region is one such as eu-west-1.
                    maxLength: 64
                    minLength: 1
                    type: string
                  service:
                    description: Service is SecretsManager by default.
                    enum:
                    - SecretsManager
                    - ParameterStore
                    type: string
                  stsEndpoint:
                    description: STSEndpoint replaces the region's, for webIdentity
                      and assumeRoles.
                    maxLength: 2048
                    type: string
                required:
                - auth
                - region
                type: object
                x-kubernetes-validations:
                - message: 'parameterTier needs service: ParameterStore'
                  rule: '!has(self.parameterTier) || (has(self.service) && self.service
                    == ''ParameterStore'')'
              azure:
                description: Azure is Azure Key Vault.
                properties:
                  auth:
                    description: AzureAuth is how to prove an identity to Microsoft
                      Entra ID. The cloud is that of the service which is called.
                    properties:
                      ambient:
                        description: Ambient is the controller's own cloud identity.
                          Only a ClusterStore, or a ManagedSecret in the system namespace,
                          can use it.
                        type: object
                      clientCertificate:
                        description: AzureClientCertificate names the keys of Secrets
                          that hold one of the application's certificates.
                        properties:
                          certificate:
                            description: Certificate is in PEM.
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
                          privateKey:
                            description: PrivateKey is an RSA key in PEM, not encrypted.
                              By default it is looked for beside the certificate.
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
                        required:
                        - certificate
                        type: object
                      clientID:
                        description: ClientID is that of an application or a managed
                          identity. With ambient, the default is the controller's.
                        maxLength: 36
                        minLength: 1
                        type: string
                      clientSecret:
                        description: ClientSecret is a key of a Secret that holds
                          the value of one of the application's secrets.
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
                      tenantID:
                        description: TenantID is the directory's ID, or one of its
                          domain names. With ambient, the default is the controller's.
                        maxLength: 253
                        minLength: 1
                        type: string
                      workloadIdentity:
                        description: AzureWorkloadIdentity exchanges a ServiceAccount's
                          token by a federated credential.
                        properties:
                          audience:
                            description: |-
                              Audience is the token's, as the federated credential names it.
                              The default is api://AzureADTokenExchange. It may not be the API server's own.
                            maxLength: 1024
                            type: string
                          serviceAccountName:
                            description: 'ServiceAccountName needs, except in a ClusterStore,
                              the annotation keyward.dev/allow-tokens: "true".'
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - serviceAccountName
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of workloadIdentity, clientSecret,
                        clientCertificate and ambient
                      rule: '[has(self.workloadIdentity), has(self.clientSecret),
                        has(self.clientCertificate), has(self.ambient)].exists_one(set,
                        set)'
                    - message: set tenantID and clientID; only ambient can do without
                        them
                      rule: has(self.ambient) || has(self.tenantID) && has(self.clientID)
                  vaultURL:
                    description: VaultURL is https://NAME.vault.azure.net, or the
                      same under vault.azure.cn or vault.usgovcloudapi.net.
                    maxLength: 256
                    minLength: 1
                    type: string
                required:
                - auth
                - vaultURL
                type: object
              gcp:
                description: GCP is Google Secret Manager.
                properties:
                  auth:
                    description: GCPAuth is how to prove an identity to Google.
                    properties:
                      ambient:
                        description: Ambient is the controller's own cloud identity.
                          Only a ClusterStore, or a ManagedSecret in the system namespace,
                          can use it.
                        type: object
                      federation:
                        description: GCPFederation exchanges a ServiceAccount's token
                          by Workload Identity Federation.
                        properties:
                          audience:
                            description: Audience is the token's. By default it follows
                              from Provider.
                            maxLength: 1024
                            type: string
                          impersonate:
                            description: Impersonate is the address of a Google service
                              account to act as.
                            maxLength: 256
                            type: string
                          provider:
                            description: Provider is the resource name of the identity
                              provider.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          serviceAccountName:
                            description: 'ServiceAccountName needs, except in a ClusterStore,
                              the annotation keyward.dev/allow-tokens: "true".'
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - provider
                        - serviceAccountName
                        type: object
                      gke:
                        description: GKE uses the workload identity that a GKE cluster
                          gives its ServiceAccounts.
                        properties:
                          clusterLocation:
                            description: ClusterLocation is the cluster's region or
                              zone.
                            maxLength: 64
                            minLength: 1
                            type: string
                          clusterName:
                            description: ClusterName is the name of the cluster in
                              which Keyward runs.
                            maxLength: 64
                            minLength: 1
                            type: string
                          clusterProject:
                            description: ClusterProject is the ID of the cluster's
                              project, and not its number.
                            maxLength: 128
                            minLength: 1
                            type: string
                          impersonate:
                            description: Impersonate is the address of a Google service
                              account to act as.
                            maxLength: 256
                            type: string
                          serviceAccountName:
                            description: 'ServiceAccountName needs, in a Store, the
                              annotation keyward.dev/allow-tokens: "true".'
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - clusterLocation
                        - clusterName
                        - clusterProject
                        - serviceAccountName
                        type: object
                      serviceAccountKey:
                        description: ServiceAccountKey is a key of a Secret that holds
                          a key file of type service_account.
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
                    - message: set exactly one of serviceAccountKey, federation, gke
                        and ambient
                      rule: '[has(self.serviceAccountKey), has(self.federation), has(self.gke),
                        has(self.ambient)].exists_one(set, set)'
                  location:
                    description: Location is set for regional secrets.
                    maxLength: 64
                    type: string
                  project:
                    description: Project is an ID or a number.
                    maxLength: 128
                    minLength: 1
                    type: string
                required:
                - auth
                - project
                type: object
              keyPrefix:
                description: |-
                  KeyPrefix goes before every key. {namespace} stands for the user's, and must
                  be followed by /, _ or a dot, so that no namespace's prefix begins another's.
                  Azure's names cannot hold those, so there it is followed by --, and a namespace with -- in its name is refused.
                maxLength: 200
                pattern: ^[-_./a-zA-Z0-9]*(\{namespace\}([/_.]|--)[-_./a-zA-Z0-9]*)?$
                type: string
              vault:
                description: Vault is a KV engine of Vault or OpenBao.
                properties:
                  address:
                    description: Address is the server's URL.
                    maxLength: 2048
                    pattern: ^https?://
                    type: string
                  auth:
                    description: VaultAuth is how to log in to Vault.
                    properties:
                      appRole:
                        description: VaultAppRole is an AppRole login.
                        properties:
                          mount:
                            default: approle
                            description: Mount is the auth method's path.
                            maxLength: 256
                            type: string
                          roleID:
                            description: RoleID is the role's ID, which is no secret.
                            maxLength: 256
                            minLength: 1
                            type: string
                          secretID:
                            description: KeyRef names one key of an object in the
                              same namespace.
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
                        required:
                        - roleID
                        - secretID
                        type: object
                      certificate:
                        description: Certificate logs in with a TLS client certificate.
                        properties:
                          certificate:
                            description: Certificate is a key of a Secret that holds
                              the certificate and its chain, in PEM.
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
                          mount:
                            default: cert
                            description: Mount is the auth method's path.
                            maxLength: 256
                            type: string
                          privateKey:
                            description: PrivateKey is a key of a Secret that holds
                              the certificate's key, in PEM.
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
                          role:
                            description: Role is the one to log in as. Without it,
                              Vault takes any role that accepts the certificate.
                            maxLength: 256
                            type: string
                        required:
                        - certificate
                        - privateKey
                        type: object
                      jwt:
                        description: JWT does the same, at the mount jwt by default.
                        properties:
                          audience:
                            default: vault
                            description: Audience is the token's. It may not be the
                              API server's own.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          mount:
                            description: Mount is the auth method's path.
                            maxLength: 256
                            type: string
                          role:
                            description: Role is the one to log in as.
                            maxLength: 256
                            minLength: 1
                            type: string
                          serviceAccountName:
                            description: 'ServiceAccountName needs, except in a ClusterStore,
                              the annotation keyward.dev/allow-tokens: "true".'
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - role
                        - serviceAccountName
                        type: object
                      jwtFromSecret:
                        description: JWTFromSecret logs in with a JWT that something
                          else has issued.
                        properties:
                          mount:
                            default: jwt
                            description: Mount is the auth method's path.
                            maxLength: 256
                            type: string
                          role:
                            description: Role is the one to log in as. Without it,
                              the auth method's default role is used.
                            maxLength: 256
                            type: string
                          token:
                            description: Token is a key of a Secret that holds the
                              JWT.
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
                        required:
                        - token
                        type: object
                      kubernetes:
                        description: Kubernetes logs in with a ServiceAccount's token,
                          at the mount kubernetes by default.
                        properties:
                          audience:
                            default: vault
                            description: Audience is the token's. It may not be the
                              API server's own.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          mount:
                            description: Mount is the auth method's path.
                            maxLength: 256
                            type: string
                          role:
                            description: Role is the one to log in as.
                            maxLength: 256
                            minLength: 1
                            type: string
                          serviceAccountName:
                            description: 'ServiceAccountName needs, except in a ClusterStore,
                              the annotation keyward.dev/allow-tokens: "true".'
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - role
                        - serviceAccountName
                        type: object
                      token:
                        description: Token is a key of a Secret. A store does not
                          renew it.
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
                      userPassword:
                        description: UserPassword logs in with the userpass or the
                          LDAP method.
                        properties:
                          mount:
                            default: userpass
                            description: Mount is the auth method's path, such as
                              ldap.
                            maxLength: 256
                            type: string
                          password:
                            description: Password is a key of a Secret. White space
                              around it is dropped.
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
                          username:
                            description: Username is the user's name, which is no
                              secret.
                            maxLength: 256
                            minLength: 1
                            type: string
                        required:
                        - password
                        - username
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of token, appRole, kubernetes, jwt,
                        jwtFromSecret, userPassword and certificate
                      rule: '[has(self.token), has(self.appRole), has(self.kubernetes),
                        has(self.jwt), has(self.jwtFromSecret), has(self.userPassword),
                        has(self.certificate)].exists_one(set, set)'
                  ca:
                    description: CA, in PEM, replaces the system's authorities.
                    maxLength: 262144
                    type: string
                  mount:
                    default: secret
                    description: Mount is the engine's path.
                    maxLength: 256
                    type: string
                  namespace:
                    description: Namespace is a Vault namespace.
                    maxLength: 256
                    type: string
                  version:
                    description: Version is the engine's, 1 or 2. The default is 2.
                    enum:
                    - 1
                    - 2
                    format: int32
                    type: integer
                required:
                - address
                - auth
                type: object
            type: object
            x-kubernetes-validations:
            - message: only for azure can {namespace} in keyPrefix be followed by
                --
              rule: has(self.azure) || !has(self.keyPrefix) || !self.keyPrefix.contains('{namespace}--')
            - message: Azure's names cannot hold /, _ or a dot; use a keyPrefix such
                as {namespace}--
              rule: '!has(self.azure) || !has(self.keyPrefix) || !self.keyPrefix.matches(''[/_.]'')'
            - message: set exactly one of vault, gcp, aws and azure
              rule: '[has(self.vault), has(self.gcp), has(self.aws), has(self.azure)].exists_one(set,
                set)'
          status:
            default:
              observedGeneration: -1
            description: Status is the part of status that every kind has.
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
