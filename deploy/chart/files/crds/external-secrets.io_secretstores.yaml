---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: secretstores.external-secrets.io
spec:
  group: external-secrets.io
  names:
    categories:
    - external-secrets
    kind: SecretStore
    listKind: SecretStoreList
    plural: secretstores
    shortNames:
    - ss
    singular: secretstore
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.capabilities
      name: Capabilities
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: SecretStore says how one namespace reaches a secret manager.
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
            description: StoreSpec is the spec of both kinds of store.
            properties:
              conditions:
                description: Conditions limits a ClusterSecretStore to the namespaces
                  that any of them matches. With none, all may use it.
                items:
                  description: StoreCondition matches a namespace if any of its fields
                    does.
                  properties:
                    namespaceRegexes:
                      description: NamespaceRegexes are searched for in the name,
                        so anchor them.
                      items:
                        type: string
                      type: array
                    namespaceSelector:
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
                    namespaces:
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              controller:
                description: Controller, unless empty, leaves the store and its users
                  to the controller of that class.
                type: string
              provider:
                description: Provider is the settings for exactly one secret manager.
                maxProperties: 1
                minProperties: 1
                properties:
                  aws:
                    description: AWSProvider is Secrets Manager or Parameter Store
                      in one region.
                    properties:
                      additionalRoles:
                        description: AdditionalRoles are assumed in turn, before Role.
                        items:
                          type: string
                        type: array
                      auth:
                        description: AWSAuth says how to log in to AWS. With no method,
                          the controller's own identity is used.
                        properties:
                          jwt:
                            description: AWSJWTAuth assumes the role that a ServiceAccount's
                              annotation eks.amazonaws.com/role-arn names.
                            properties:
                              serviceAccountRef:
                                description: ServiceAccountRef names a ServiceAccount
                                  whose token logs in.
                                properties:
                                  audiences:
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                required:
                                - name
                                type: object
                            type: object
                          secretRef:
                            description: AWSAccessKey names the parts of an access
                              key.
                            properties:
                              accessKeyIDSecretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              secretAccessKeySecretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              sessionTokenSecretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      customSessionTags:
                        additionalProperties:
                          type: string
                        type: object
                      externalID:
                        type: string
                      prefix:
                        description: Prefix goes before each key.
                        type: string
                      region:
                        type: string
                      role:
                        type: string
                      secretsManager:
                        description: AWSDeletion says how a pushed secret is deleted
                          from Secrets Manager.
                        properties:
                          forceDeleteWithoutRecovery:
                            type: boolean
                          recoveryWindowInDays:
                            format: int64
                            type: integer
                        type: object
                      service:
                        description: Service is SecretsManager or ParameterStore.
                        type: string
                      sessionTags:
                        items:
                          description: AWSTag is a tag of a role's session.
                          properties:
                            key:
                              type: string
                            value:
                              type: string
                          required:
                          - key
                          - value
                          type: object
                        type: array
                      sessionTagsPolicy:
                        enum:
                        - None
                        - Simple
                        - Custom
                        type: string
                      transitiveTagKeys:
                        items:
                          type: string
                        type: array
                    required:
                    - region
                    - service
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  azurekv:
                    description: AzureKVProvider is one Azure Key Vault.
                    properties:
                      authSecretRef:
                        description: AzureAuth names the parts of a client's credential.
                        properties:
                          clientCertificate:
                            description: ClientCertificate is in PEM or PKCS#12, with
                              its private key.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                          clientId:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                          clientSecret:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                          tenantId:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                        type: object
                      authType:
                        default: ServicePrincipal
                        description: AuthType is ServicePrincipal, WorkloadIdentity
                          or ManagedIdentity, which is the controller's own.
                        type: string
                      customCloudConfig:
                        description: AzureCustomCloud has the addresses of a private
                          installation of Azure.
                        properties:
                          activeDirectoryEndpoint:
                            type: string
                          keyVaultDNSSuffix:
                            type: string
                          keyVaultEndpoint:
                            type: string
                          resourceManagerEndpoint:
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      environmentType:
                        default: PublicCloud
                        enum:
                        - PublicCloud
                        - USGovernmentCloud
                        - ChinaCloud
                        - GermanCloud
                        - AzureStackCloud
                        type: string
                      identityId:
                        description: IdentityID chooses among the controller's managed
                          identities.
                        type: string
                      serviceAccountRef:
                        description: ServiceAccountRef names a ServiceAccount whose
                          token logs in.
                        properties:
                          audiences:
                            items:
                              type: string
                            type: array
                          name:
                            type: string
                          namespace:
                            description: Namespace can be another one only in a ClusterSecretStore.
                              There, none means that of the store's user.
                            type: string
                        required:
                        - name
                        type: object
                      tenantId:
                        type: string
                      useAzureSDK:
                        type: boolean
                      vaultUrl:
                        type: string
                    required:
                    - vaultUrl
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  fake:
                    description: FakeProvider has its secrets in the spec, for trying
                      things out.
                    properties:
                      data:
                        items:
                          description: FakeSecret is one version of a secret.
                          properties:
                            key:
                              type: string
                            value:
                              type: string
                            valueMap:
                              additionalProperties:
                                type: string
                              description: ValueMap is what dataFrom.extract gives
                                in place of the members of value. Only v1beta1 had
                                it.
                              type: object
                            version:
                              type: string
                          required:
                          - key
                          type: object
                        type: array
                      validationResult:
                        description: 'ValidationResult is what a check of the store
                          finds: 0 for valid, 1 for unknown, and 2 for invalid.'
                        type: integer
                    required:
                    - data
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  gcpsm:
                    description: GCPSMProvider is Google Secret Manager in one project.
                    properties:
                      auth:
                        description: GCPAuth says how to log in to Google. With no
                          method, the controller's own identity is used.
                        properties:
                          secretRef:
                            description: GCPKey names the JSON key of a Google service
                              account.
                            properties:
                              secretAccessKeySecretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            type: object
                          workloadIdentity:
                            description: GCPWorkloadIdentity logs in through GKE's
                              own pool. What is left out is that of the controller's
                              cluster.
                            properties:
                              clusterLocation:
                                type: string
                              clusterName:
                                type: string
                              clusterProjectID:
                                type: string
                              serviceAccountRef:
                                description: ServiceAccountRef names a ServiceAccount
                                  whose token logs in.
                                properties:
                                  audiences:
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                required:
                                - name
                                type: object
                            required:
                            - serviceAccountRef
                            type: object
                          workloadIdentityFederation:
                            description: GCPFederation logs in through a workload
                              identity pool.
                            properties:
                              audience:
                                description: Audience names the pool's provider.
                                type: string
                              awsSecurityCredentials:
                                description: GCPAWSCredentials is an AWS access key
                                  that a pool trusts.
                                properties:
                                  awsCredentialsSecretRef:
                                    description: GCPAWSSecretRef names a Secret with
                                      aws_access_key_id, aws_secret_access_key and
                                      perhaps aws_session_token.
                                    properties:
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  region:
                                    type: string
                                required:
                                - awsCredentialsSecretRef
                                - region
                                type: object
                              credConfig:
                                description: CredConfig names a credential configuration
                                  of the type external_account.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                              externalTokenEndpoint:
                                type: string
                              gcpServiceAccountEmail:
                                type: string
                              serviceAccountRef:
                                description: ServiceAccountRef names a ServiceAccount
                                  whose token logs in.
                                properties:
                                  audiences:
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                required:
                                - name
                                type: object
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      location:
                        description: Location is set for regional secrets.
                        type: string
                      projectID:
                        type: string
                      secretVersionSelectionPolicy:
                        description: SecretVersionSelectionPolicy is LatestOrFail,
                          or LatestOrFetch to fall back to the newest enabled version.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  kubernetes:
                    description: KubernetesProvider is the Secrets of one namespace,
                      in this cluster or another.
                    properties:
                      auth:
                        description: KubernetesAuth is exactly one way to log in to
                          an API server.
                        maxProperties: 1
                        minProperties: 1
                        properties:
                          cert:
                            description: KubernetesCertAuth logs in with a client
                              certificate.
                            properties:
                              clientCert:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              clientKey:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            type: object
                          serviceAccount:
                            description: ServiceAccountRef names a ServiceAccount
                              whose token logs in.
                            properties:
                              audiences:
                                items:
                                  type: string
                                type: array
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            required:
                            - name
                            type: object
                          token:
                            description: KubernetesTokenAuth logs in with a token
                              from a Secret.
                            properties:
                              bearerToken:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      authRef:
                        description: AuthRef names a kubeconfig, which is used in
                          place of server and auth.
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          namespace:
                            description: Namespace can be another one only in a ClusterSecretStore.
                              There, none means that of the store's user.
                            type: string
                        type: object
                      remoteNamespace:
                        default: default
                        type: string
                      server:
                        description: KubernetesServer is an API server.
                        properties:
                          caBundle:
                            format: byte
                            type: string
                          caProvider:
                            description: CAProvider names the key of a Secret or ConfigMap
                              that holds CA certificates.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace is for a ClusterSecretStore,
                                  which needs it.
                                type: string
                              type:
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                            required:
                            - name
                            - type
                            type: object
                          url:
                            default: kubernetes.default
                            type: string
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  openBao:
                    description: OpenBaoProvider is a KV engine of OpenBao.
                    properties:
                      auth:
                        description: OpenBaoAuth says how to log in to OpenBao.
                        properties:
                          appRole:
                            description: VaultAppRole logs in with a role ID and a
                              secret ID.
                            properties:
                              path:
                                default: approle
                                type: string
                              roleId:
                                type: string
                              roleRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            required:
                            - secretRef
                            type: object
                          jwt:
                            description: JWT requests tokens for the audience openbao
                              by default.
                            properties:
                              kubernetesServiceAccountToken:
                                description: VaultAccountToken says which token to
                                  request.
                                properties:
                                  audiences:
                                    description: Audiences is vault by default. Those
                                      of the reference are added.
                                    items:
                                      type: string
                                    type: array
                                  expirationSeconds:
                                    format: int64
                                    type: integer
                                  serviceAccountRef:
                                    description: ServiceAccountRef names a ServiceAccount
                                      whose token logs in.
                                    properties:
                                      audiences:
                                        items:
                                          type: string
                                        type: array
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    required:
                                    - name
                                    type: object
                                required:
                                - serviceAccountRef
                                type: object
                              path:
                                default: jwt
                                type: string
                              role:
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            type: object
                          kubernetes:
                            description: OpenBaoKubernetesAuth logs in with a ServiceAccount's
                              token. It needs one of the two references.
                            properties:
                              path:
                                default: kubernetes
                                type: string
                              role:
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              serviceAccountRef:
                                description: ServiceAccountRef names a ServiceAccount
                                  whose token logs in.
                                properties:
                                  audiences:
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                required:
                                - name
                                type: object
                            required:
                            - role
                            type: object
                          namespace:
                            description: Namespace is where to log in, if not in the
                              provider's namespace.
                            type: string
                          tokenSecretRef:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                          userPass:
                            description: VaultUserAuth logs in with a name and a password.
                            properties:
                              path:
                                description: 'Path is the method''s mount: ldap or
                                  userpass by default.'
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              username:
                                type: string
                            required:
                            - username
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      caBundle:
                        format: byte
                        type: string
                      caProvider:
                        description: CAProvider names the key of a Secret or ConfigMap
                          that holds CA certificates.
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          namespace:
                            description: Namespace is for a ClusterSecretStore, which
                              needs it.
                            type: string
                          type:
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                        required:
                        - name
                        - type
                        type: object
                      headers:
                        additionalProperties:
                          type: string
                        type: object
                      namespace:
                        type: string
                      path:
                        description: Path is the engine's mount.
                        type: string
                      server:
                        type: string
                      version:
                        default: v2
                        enum:
                        - v1
                        - v2
                        type: string
                    required:
                    - server
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  vault:
                    description: VaultProvider is a KV engine of HashiCorp Vault.
                    properties:
                      auth:
                        description: VaultAuth says how to log in to Vault. The first
                          method that is set is used.
                        properties:
                          appRole:
                            description: VaultAppRole logs in with a role ID and a
                              secret ID.
                            properties:
                              path:
                                default: approle
                                type: string
                              roleId:
                                type: string
                              roleRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            required:
                            - secretRef
                            type: object
                          cert:
                            description: VaultCertAuth logs in with a client certificate.
                            properties:
                              clientCert:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              path:
                                default: cert
                                type: string
                              secretRef:
                                description: SecretRef names the private key.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              vaultRole:
                                type: string
                            type: object
                          gcp:
                            description: VaultGCPAuth logs in with a Google service
                              account. With no credential, that is the controller's
                              own.
                            properties:
                              location:
                                type: string
                              path:
                                default: gcp
                                type: string
                              projectID:
                                type: string
                              role:
                                type: string
                              secretRef:
                                description: GCPKey names the JSON key of a Google
                                  service account.
                                properties:
                                  secretAccessKeySecretRef:
                                    description: SecretKeyRef names one key of a Secret.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    type: object
                                type: object
                              serviceAccountRef:
                                description: ServiceAccountRef names a ServiceAccount
                                  whose token logs in.
                                properties:
                                  audiences:
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                required:
                                - name
                                type: object
                              workloadIdentity:
                                description: GCPWorkloadIdentity logs in through GKE's
                                  own pool. What is left out is that of the controller's
                                  cluster.
                                properties:
                                  clusterLocation:
                                    type: string
                                  clusterName:
                                    type: string
                                  clusterProjectID:
                                    type: string
                                  serviceAccountRef:
                                    description: ServiceAccountRef names a ServiceAccount
                                      whose token logs in.
                                    properties:
                                      audiences:
                                        items:
                                          type: string
                                        type: array
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    required:
                                    - name
                                    type: object
                                required:
                                - serviceAccountRef
                                type: object
                            required:
                            - role
                            type: object
                          iam:
                            description: VaultIAMAuth logs in with an AWS identity.
                              With neither secretRef nor jwt, that is the controller's
                              own.
                            properties:
                              externalID:
                                type: string
                              jwt:
                                description: AWSJWTAuth assumes the role that a ServiceAccount's
                                  annotation eks.amazonaws.com/role-arn names.
                                properties:
                                  serviceAccountRef:
                                    description: ServiceAccountRef names a ServiceAccount
                                      whose token logs in.
                                    properties:
                                      audiences:
                                        items:
                                          type: string
                                        type: array
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    required:
                                    - name
                                    type: object
                                type: object
                              path:
                                type: string
                              region:
                                type: string
                              role:
                                description: Role is an AWS role to assume first.
                                type: string
                              secretRef:
                                description: AWSAccessKey names the parts of an access
                                  key.
                                properties:
                                  accessKeyIDSecretRef:
                                    description: SecretKeyRef names one key of a Secret.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    type: object
                                  secretAccessKeySecretRef:
                                    description: SecretKeyRef names one key of a Secret.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    type: object
                                  sessionTokenSecretRef:
                                    description: SecretKeyRef names one key of a Secret.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    type: object
                                type: object
                              vaultAwsIamServerID:
                                type: string
                              vaultRole:
                                type: string
                            required:
                            - vaultRole
                            type: object
                          jwt:
                            description: VaultJWTAuth logs in with a JWT from a Secret,
                              or with a ServiceAccount's token.
                            properties:
                              kubernetesServiceAccountToken:
                                description: VaultAccountToken says which token to
                                  request.
                                properties:
                                  audiences:
                                    description: Audiences is vault by default. Those
                                      of the reference are added.
                                    items:
                                      type: string
                                    type: array
                                  expirationSeconds:
                                    format: int64
                                    type: integer
                                  serviceAccountRef:
                                    description: ServiceAccountRef names a ServiceAccount
                                      whose token logs in.
                                    properties:
                                      audiences:
                                        items:
                                          type: string
                                        type: array
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    required:
                                    - name
                                    type: object
                                required:
                                - serviceAccountRef
                                type: object
                              path:
                                default: jwt
                                type: string
                              role:
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            type: object
                          kubernetes:
                            description: VaultKubernetesAuth logs in with a ServiceAccount's
                              token. With neither reference, that is the controller's
                              own.
                            properties:
                              mountPath:
                                default: kubernetes
                                type: string
                              role:
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              serviceAccountRef:
                                description: ServiceAccountRef names a ServiceAccount
                                  whose token logs in.
                                properties:
                                  audiences:
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                required:
                                - name
                                type: object
                            required:
                            - role
                            type: object
                          ldap:
                            description: VaultUserAuth logs in with a name and a password.
                            properties:
                              path:
                                description: 'Path is the method''s mount: ldap or
                                  userpass by default.'
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              username:
                                type: string
                            required:
                            - username
                            type: object
                          namespace:
                            description: Namespace is where to log in, if not in the
                              provider's namespace.
                            type: string
                          tokenSecretRef:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                          userPass:
                            description: VaultUserAuth logs in with a name and a password.
                            properties:
                              path:
                                description: 'Path is the method''s mount: ldap or
                                  userpass by default.'
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              username:
                                type: string
                            required:
                            - username
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      caBundle:
                        format: byte
                        type: string
                      caProvider:
                        description: CAProvider names the key of a Secret or ConfigMap
                          that holds CA certificates.
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          namespace:
                            description: Namespace is for a ClusterSecretStore, which
                              needs it.
                            type: string
                          type:
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                        required:
                        - name
                        - type
                        type: object
                      checkAndSet:
                        description: VaultCheckAndSet is for an engine that demands
                          the current version with each write.
                        properties:
                          required:
                            type: boolean
                        type: object
                      forwardInconsistent:
                        description: ForwardInconsistent has a standby that lags pass
                          requests to the active node.
                        type: boolean
                      headers:
                        additionalProperties:
                          type: string
                        type: object
                      namespace:
                        type: string
                      path:
                        description: Path is the engine's mount. Without it, each
                          key begins with its mount.
                        type: string
                      readYourWrites:
                        type: boolean
                      server:
                        type: string
                      tls:
                        description: TLS is a client certificate for every request.
                        properties:
                          certSecretRef:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                          keySecretRef:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                        type: object
                      version:
                        default: v2
                        enum:
                        - v1
                        - v2
                        type: string
                    required:
                    - server
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  webhook:
                    description: WebhookProvider is any HTTP service. Its url, headers,
                      body and result.jsonPath are templates.
                    properties:
                      auth:
                        description: WebhookAuth is exactly one way to log in that
                          headers cannot express.
                        maxProperties: 1
                        minProperties: 1
                        properties:
                          ntlm:
                            description: 'WebhookNTLM names a user and a password.
                              Their Secrets need the label external-secrets.io/type:
                              webhook.'
                            properties:
                              passwordSecret:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              usernameSecret:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            required:
                            - passwordSecret
                            - usernameSecret
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      body:
                        type: string
                      caBundle:
                        format: byte
                        type: string
                      caProvider:
                        description: CAProvider names the key of a Secret or ConfigMap
                          that holds CA certificates.
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          namespace:
                            description: Namespace is for a ClusterSecretStore, which
                              needs it.
                            type: string
                          type:
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                        required:
                        - name
                        - type
                        type: object
                      headers:
                        additionalProperties:
                          type: string
                        type: object
                      method:
                        description: Method is GET for a read, and POST for a push,
                          by default.
                        type: string
                      result:
                        description: WebhookResult says which part of an answer is
                          the value.
                        properties:
                          jsonPath:
                            type: string
                        type: object
                      secrets:
                        items:
                          description: 'WebhookSecret gives the templates all keys
                            of a Secret, which needs the label external-secrets.io/type:
                            webhook.'
                          properties:
                            name:
                              description: Name is what the templates call it.
                              type: string
                            secretRef:
                              description: SecretKeyRef names one key of a Secret.
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  description: Namespace can be another one only in
                                    a ClusterSecretStore. There, none means that of
                                    the store's user.
                                  type: string
                              type: object
                          required:
                          - name
                          - secretRef
                          type: object
                        type: array
                      timeout:
                        description: Timeout is 20s by default, and 50s at most.
                        maxLength: 64
                        type: string
                      url:
                        type: string
                    required:
                    - url
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              refreshInterval:
                anyOf:
                - type: integer
                - type: string
                description: RefreshInterval is the time between checks of the store,
                  in seconds or as a duration.
                x-kubernetes-int-or-string: true
              retrySettings:
                description: RetrySettings says how a failed call is repeated.
                properties:
                  maxRetries:
                    format: int32
                    type: integer
                  retryInterval:
                    description: Duration is a length of time as Go writes it, such
                      as 90s or 1h30m.
                    maxLength: 64
                    type: string
                type: object
            required:
            - provider
            type: object
          status:
            description: StoreStatus is the outcome of the last check.
            properties:
              capabilities:
                type: string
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.capabilities
      name: Capabilities
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: SecretStore is the same as in v1.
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
            description: StoreSpec is the spec of both kinds of store.
            properties:
              conditions:
                description: Conditions limits a ClusterSecretStore to the namespaces
                  that any of them matches. With none, all may use it.
                items:
                  description: StoreCondition matches a namespace if any of its fields
                    does.
                  properties:
                    namespaceRegexes:
                      description: NamespaceRegexes are searched for in the name,
                        so anchor them.
                      items:
                        type: string
                      type: array
                    namespaceSelector:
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
                    namespaces:
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              controller:
                description: Controller, unless empty, leaves the store and its users
                  to the controller of that class.
                type: string
              provider:
                description: Provider is the settings for exactly one secret manager.
                maxProperties: 1
                minProperties: 1
                properties:
                  aws:
                    description: AWSProvider is Secrets Manager or Parameter Store
                      in one region.
                    properties:
                      additionalRoles:
                        description: AdditionalRoles are assumed in turn, before Role.
                        items:
                          type: string
                        type: array
                      auth:
                        description: AWSAuth says how to log in to AWS. With no method,
                          the controller's own identity is used.
                        properties:
                          jwt:
                            description: AWSJWTAuth assumes the role that a ServiceAccount's
                              annotation eks.amazonaws.com/role-arn names.
                            properties:
                              serviceAccountRef:
                                description: ServiceAccountRef names a ServiceAccount
                                  whose token logs in.
                                properties:
                                  audiences:
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                required:
                                - name
                                type: object
                            type: object
                          secretRef:
                            description: AWSAccessKey names the parts of an access
                              key.
                            properties:
                              accessKeyIDSecretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              secretAccessKeySecretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              sessionTokenSecretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      customSessionTags:
                        additionalProperties:
                          type: string
                        type: object
                      externalID:
                        type: string
                      prefix:
                        description: Prefix goes before each key.
                        type: string
                      region:
                        type: string
                      role:
                        type: string
                      secretsManager:
                        description: AWSDeletion says how a pushed secret is deleted
                          from Secrets Manager.
                        properties:
                          forceDeleteWithoutRecovery:
                            type: boolean
                          recoveryWindowInDays:
                            format: int64
                            type: integer
                        type: object
                      service:
                        description: Service is SecretsManager or ParameterStore.
                        type: string
                      sessionTags:
                        items:
                          description: AWSTag is a tag of a role's session.
                          properties:
                            key:
                              type: string
                            value:
                              type: string
                          required:
                          - key
                          - value
                          type: object
                        type: array
                      sessionTagsPolicy:
                        enum:
                        - None
                        - Simple
                        - Custom
                        type: string
                      transitiveTagKeys:
                        items:
                          type: string
                        type: array
                    required:
                    - region
                    - service
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  azurekv:
                    description: AzureKVProvider is one Azure Key Vault.
                    properties:
                      authSecretRef:
                        description: AzureAuth names the parts of a client's credential.
                        properties:
                          clientCertificate:
                            description: ClientCertificate is in PEM or PKCS#12, with
                              its private key.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                          clientId:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                          clientSecret:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                          tenantId:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                        type: object
                      authType:
                        default: ServicePrincipal
                        description: AuthType is ServicePrincipal, WorkloadIdentity
                          or ManagedIdentity, which is the controller's own.
                        type: string
                      customCloudConfig:
                        description: AzureCustomCloud has the addresses of a private
                          installation of Azure.
                        properties:
                          activeDirectoryEndpoint:
                            type: string
                          keyVaultDNSSuffix:
                            type: string
                          keyVaultEndpoint:
                            type: string
                          resourceManagerEndpoint:
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      environmentType:
                        default: PublicCloud
                        enum:
                        - PublicCloud
                        - USGovernmentCloud
                        - ChinaCloud
                        - GermanCloud
                        - AzureStackCloud
                        type: string
                      identityId:
                        description: IdentityID chooses among the controller's managed
                          identities.
                        type: string
                      serviceAccountRef:
                        description: ServiceAccountRef names a ServiceAccount whose
                          token logs in.
                        properties:
                          audiences:
                            items:
                              type: string
                            type: array
                          name:
                            type: string
                          namespace:
                            description: Namespace can be another one only in a ClusterSecretStore.
                              There, none means that of the store's user.
                            type: string
                        required:
                        - name
                        type: object
                      tenantId:
                        type: string
                      useAzureSDK:
                        type: boolean
                      vaultUrl:
                        type: string
                    required:
                    - vaultUrl
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  fake:
                    description: FakeProvider has its secrets in the spec, for trying
                      things out.
                    properties:
                      data:
                        items:
                          description: FakeSecret is one version of a secret.
                          properties:
                            key:
                              type: string
                            value:
                              type: string
                            valueMap:
                              additionalProperties:
                                type: string
                              description: ValueMap is what dataFrom.extract gives
                                in place of the members of value. Only v1beta1 had
                                it.
                              type: object
                            version:
                              type: string
                          required:
                          - key
                          type: object
                        type: array
                      validationResult:
                        description: 'ValidationResult is what a check of the store
                          finds: 0 for valid, 1 for unknown, and 2 for invalid.'
                        type: integer
                    required:
                    - data
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  gcpsm:
                    description: GCPSMProvider is Google Secret Manager in one project.
                    properties:
                      auth:
                        description: GCPAuth says how to log in to Google. With no
                          method, the controller's own identity is used.
                        properties:
                          secretRef:
                            description: GCPKey names the JSON key of a Google service
                              account.
                            properties:
                              secretAccessKeySecretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            type: object
                          workloadIdentity:
                            description: GCPWorkloadIdentity logs in through GKE's
                              own pool. What is left out is that of the controller's
                              cluster.
                            properties:
                              clusterLocation:
                                type: string
                              clusterName:
                                type: string
                              clusterProjectID:
                                type: string
                              serviceAccountRef:
                                description: ServiceAccountRef names a ServiceAccount
                                  whose token logs in.
                                properties:
                                  audiences:
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                required:
                                - name
                                type: object
                            required:
                            - serviceAccountRef
                            type: object
                          workloadIdentityFederation:
                            description: GCPFederation logs in through a workload
                              identity pool.
                            properties:
                              audience:
                                description: Audience names the pool's provider.
                                type: string
                              awsSecurityCredentials:
                                description: GCPAWSCredentials is an AWS access key
                                  that a pool trusts.
                                properties:
                                  awsCredentialsSecretRef:
                                    description: GCPAWSSecretRef names a Secret with
                                      aws_access_key_id, aws_secret_access_key and
                                      perhaps aws_session_token.
                                    properties:
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  region:
                                    type: string
                                required:
                                - awsCredentialsSecretRef
                                - region
                                type: object
                              credConfig:
                                description: CredConfig names a credential configuration
                                  of the type external_account.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                              externalTokenEndpoint:
                                type: string
                              gcpServiceAccountEmail:
                                type: string
                              serviceAccountRef:
                                description: ServiceAccountRef names a ServiceAccount
                                  whose token logs in.
                                properties:
                                  audiences:
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                required:
                                - name
                                type: object
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      location:
                        description: Location is set for regional secrets.
                        type: string
                      projectID:
                        type: string
                      secretVersionSelectionPolicy:
                        description: SecretVersionSelectionPolicy is LatestOrFail,
                          or LatestOrFetch to fall back to the newest enabled version.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  kubernetes:
                    description: KubernetesProvider is the Secrets of one namespace,
                      in this cluster or another.
                    properties:
                      auth:
                        description: KubernetesAuth is exactly one way to log in to
                          an API server.
                        maxProperties: 1
                        minProperties: 1
                        properties:
                          cert:
                            description: KubernetesCertAuth logs in with a client
                              certificate.
                            properties:
                              clientCert:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              clientKey:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            type: object
                          serviceAccount:
                            description: ServiceAccountRef names a ServiceAccount
                              whose token logs in.
                            properties:
                              audiences:
                                items:
                                  type: string
                                type: array
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            required:
                            - name
                            type: object
                          token:
                            description: KubernetesTokenAuth logs in with a token
                              from a Secret.
                            properties:
                              bearerToken:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      authRef:
                        description: AuthRef names a kubeconfig, which is used in
                          place of server and auth.
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          namespace:
                            description: Namespace can be another one only in a ClusterSecretStore.
                              There, none means that of the store's user.
                            type: string
                        type: object
                      remoteNamespace:
                        default: default
                        type: string
                      server:
                        description: KubernetesServer is an API server.
                        properties:
                          caBundle:
                            format: byte
                            type: string
                          caProvider:
                            description: CAProvider names the key of a Secret or ConfigMap
                              that holds CA certificates.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace is for a ClusterSecretStore,
                                  which needs it.
                                type: string
                              type:
                                enum:
                                - Secret
                                - ConfigMap
                                type: string
                            required:
                            - name
                            - type
                            type: object
                          url:
                            default: kubernetes.default
                            type: string
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  openBao:
                    description: OpenBaoProvider is a KV engine of OpenBao.
                    properties:
                      auth:
                        description: OpenBaoAuth says how to log in to OpenBao.
                        properties:
                          appRole:
                            description: VaultAppRole logs in with a role ID and a
                              secret ID.
                            properties:
                              path:
                                default: approle
                                type: string
                              roleId:
                                type: string
                              roleRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            required:
                            - secretRef
                            type: object
                          jwt:
                            description: JWT requests tokens for the audience openbao
                              by default.
                            properties:
                              kubernetesServiceAccountToken:
                                description: VaultAccountToken says which token to
                                  request.
                                properties:
                                  audiences:
                                    description: Audiences is vault by default. Those
                                      of the reference are added.
                                    items:
                                      type: string
                                    type: array
                                  expirationSeconds:
                                    format: int64
                                    type: integer
                                  serviceAccountRef:
                                    description: ServiceAccountRef names a ServiceAccount
                                      whose token logs in.
                                    properties:
                                      audiences:
                                        items:
                                          type: string
                                        type: array
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    required:
                                    - name
                                    type: object
                                required:
                                - serviceAccountRef
                                type: object
                              path:
                                default: jwt
                                type: string
                              role:
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            type: object
                          kubernetes:
                            description: OpenBaoKubernetesAuth logs in with a ServiceAccount's
                              token. It needs one of the two references.
                            properties:
                              path:
                                default: kubernetes
                                type: string
                              role:
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              serviceAccountRef:
                                description: ServiceAccountRef names a ServiceAccount
                                  whose token logs in.
                                properties:
                                  audiences:
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                required:
                                - name
                                type: object
                            required:
                            - role
                            type: object
                          namespace:
                            description: Namespace is where to log in, if not in the
                              provider's namespace.
                            type: string
                          tokenSecretRef:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                          userPass:
                            description: VaultUserAuth logs in with a name and a password.
                            properties:
                              path:
                                description: 'Path is the method''s mount: ldap or
                                  userpass by default.'
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              username:
                                type: string
                            required:
                            - username
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      caBundle:
                        format: byte
                        type: string
                      caProvider:
                        description: CAProvider names the key of a Secret or ConfigMap
                          that holds CA certificates.
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          namespace:
                            description: Namespace is for a ClusterSecretStore, which
                              needs it.
                            type: string
                          type:
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                        required:
                        - name
                        - type
                        type: object
                      headers:
                        additionalProperties:
                          type: string
                        type: object
                      namespace:
                        type: string
                      path:
                        description: Path is the engine's mount.
                        type: string
                      server:
                        type: string
                      version:
                        default: v2
                        enum:
                        - v1
                        - v2
                        type: string
                    required:
                    - server
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  vault:
                    description: VaultProvider is a KV engine of HashiCorp Vault.
                    properties:
                      auth:
                        description: VaultAuth says how to log in to Vault. The first
                          method that is set is used.
                        properties:
                          appRole:
                            description: VaultAppRole logs in with a role ID and a
                              secret ID.
                            properties:
                              path:
                                default: approle
                                type: string
                              roleId:
                                type: string
                              roleRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            required:
                            - secretRef
                            type: object
                          cert:
                            description: VaultCertAuth logs in with a client certificate.
                            properties:
                              clientCert:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              path:
                                default: cert
                                type: string
                              secretRef:
                                description: SecretRef names the private key.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              vaultRole:
                                type: string
                            type: object
                          gcp:
                            description: VaultGCPAuth logs in with a Google service
                              account. With no credential, that is the controller's
                              own.
                            properties:
                              location:
                                type: string
                              path:
                                default: gcp
                                type: string
                              projectID:
                                type: string
                              role:
                                type: string
                              secretRef:
                                description: GCPKey names the JSON key of a Google
                                  service account.
                                properties:
                                  secretAccessKeySecretRef:
                                    description: SecretKeyRef names one key of a Secret.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    type: object
                                type: object
                              serviceAccountRef:
                                description: ServiceAccountRef names a ServiceAccount
                                  whose token logs in.
                                properties:
                                  audiences:
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                required:
                                - name
                                type: object
                              workloadIdentity:
                                description: GCPWorkloadIdentity logs in through GKE's
                                  own pool. What is left out is that of the controller's
                                  cluster.
                                properties:
                                  clusterLocation:
                                    type: string
                                  clusterName:
                                    type: string
                                  clusterProjectID:
                                    type: string
                                  serviceAccountRef:
                                    description: ServiceAccountRef names a ServiceAccount
                                      whose token logs in.
                                    properties:
                                      audiences:
                                        items:
                                          type: string
                                        type: array
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    required:
                                    - name
                                    type: object
                                required:
                                - serviceAccountRef
                                type: object
                            required:
                            - role
                            type: object
                          iam:
                            description: VaultIAMAuth logs in with an AWS identity.
                              With neither secretRef nor jwt, that is the controller's
                              own.
                            properties:
                              externalID:
                                type: string
                              jwt:
                                description: AWSJWTAuth assumes the role that a ServiceAccount's
                                  annotation eks.amazonaws.com/role-arn names.
                                properties:
                                  serviceAccountRef:
                                    description: ServiceAccountRef names a ServiceAccount
                                      whose token logs in.
                                    properties:
                                      audiences:
                                        items:
                                          type: string
                                        type: array
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    required:
                                    - name
                                    type: object
                                type: object
                              path:
                                type: string
                              region:
                                type: string
                              role:
                                description: Role is an AWS role to assume first.
                                type: string
                              secretRef:
                                description: AWSAccessKey names the parts of an access
                                  key.
                                properties:
                                  accessKeyIDSecretRef:
                                    description: SecretKeyRef names one key of a Secret.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    type: object
                                  secretAccessKeySecretRef:
                                    description: SecretKeyRef names one key of a Secret.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    type: object
                                  sessionTokenSecretRef:
                                    description: SecretKeyRef names one key of a Secret.
                                    properties:
                                      key:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    type: object
                                type: object
                              vaultAwsIamServerID:
                                type: string
                              vaultRole:
                                type: string
                            required:
                            - vaultRole
                            type: object
                          jwt:
                            description: VaultJWTAuth logs in with a JWT from a Secret,
                              or with a ServiceAccount's token.
                            properties:
                              kubernetesServiceAccountToken:
                                description: VaultAccountToken says which token to
                                  request.
                                properties:
                                  audiences:
                                    description: Audiences is vault by default. Those
                                      of the reference are added.
                                    items:
                                      type: string
                                    type: array
                                  expirationSeconds:
                                    format: int64
                                    type: integer
                                  serviceAccountRef:
                                    description: ServiceAccountRef names a ServiceAccount
                                      whose token logs in.
                                    properties:
                                      audiences:
                                        items:
                                          type: string
                                        type: array
                                      name:
                                        type: string
                                      namespace:
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    required:
                                    - name
                                    type: object
                                required:
                                - serviceAccountRef
                                type: object
                              path:
                                default: jwt
                                type: string
                              role:
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            type: object
                          kubernetes:
                            description: VaultKubernetesAuth logs in with a ServiceAccount's
                              token. With neither reference, that is the controller's
                              own.
                            properties:
                              mountPath:
                                default: kubernetes
                                type: string
                              role:
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              serviceAccountRef:
                                description: ServiceAccountRef names a ServiceAccount
                                  whose token logs in.
                                properties:
                                  audiences:
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                required:
                                - name
                                type: object
                            required:
                            - role
                            type: object
                          ldap:
                            description: VaultUserAuth logs in with a name and a password.
                            properties:
                              path:
                                description: 'Path is the method''s mount: ldap or
                                  userpass by default.'
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              username:
                                type: string
                            required:
                            - username
                            type: object
                          namespace:
                            description: Namespace is where to log in, if not in the
                              provider's namespace.
                            type: string
                          tokenSecretRef:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                          userPass:
                            description: VaultUserAuth logs in with a name and a password.
                            properties:
                              path:
                                description: 'Path is the method''s mount: ldap or
                                  userpass by default.'
                                type: string
                              secretRef:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              username:
                                type: string
                            required:
                            - username
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      caBundle:
                        format: byte
                        type: string
                      caProvider:
                        description: CAProvider names the key of a Secret or ConfigMap
                          that holds CA certificates.
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          namespace:
                            description: Namespace is for a ClusterSecretStore, which
                              needs it.
                            type: string
                          type:
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                        required:
                        - name
                        - type
                        type: object
                      checkAndSet:
                        description: VaultCheckAndSet is for an engine that demands
                          the current version with each write.
                        properties:
                          required:
                            type: boolean
                        type: object
                      forwardInconsistent:
                        description: ForwardInconsistent has a standby that lags pass
                          requests to the active node.
                        type: boolean
                      headers:
                        additionalProperties:
                          type: string
                        type: object
                      namespace:
                        type: string
                      path:
                        description: Path is the engine's mount. Without it, each
                          key begins with its mount.
                        type: string
                      readYourWrites:
                        type: boolean
                      server:
                        type: string
                      tls:
                        description: TLS is a client certificate for every request.
                        properties:
                          certSecretRef:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                          keySecretRef:
                            description: SecretKeyRef names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace can be another one only in
                                  a ClusterSecretStore. There, none means that of
                                  the store's user.
                                type: string
                            type: object
                        type: object
                      version:
                        default: v2
                        enum:
                        - v1
                        - v2
                        type: string
                    required:
                    - server
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  webhook:
                    description: WebhookProvider is any HTTP service. Its url, headers,
                      body and result.jsonPath are templates.
                    properties:
                      auth:
                        description: WebhookAuth is exactly one way to log in that
                          headers cannot express.
                        maxProperties: 1
                        minProperties: 1
                        properties:
                          ntlm:
                            description: 'WebhookNTLM names a user and a password.
                              Their Secrets need the label external-secrets.io/type:
                              webhook.'
                            properties:
                              passwordSecret:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                              usernameSecret:
                                description: SecretKeyRef names one key of a Secret.
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
                                    type: string
                                type: object
                            required:
                            - passwordSecret
                            - usernameSecret
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      body:
                        type: string
                      caBundle:
                        format: byte
                        type: string
                      caProvider:
                        description: CAProvider names the key of a Secret or ConfigMap
                          that holds CA certificates.
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          namespace:
                            description: Namespace is for a ClusterSecretStore, which
                              needs it.
                            type: string
                          type:
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                        required:
                        - name
                        - type
                        type: object
                      headers:
                        additionalProperties:
                          type: string
                        type: object
                      method:
                        description: Method is GET for a read, and POST for a push,
                          by default.
                        type: string
                      result:
                        description: WebhookResult says which part of an answer is
                          the value.
                        properties:
                          jsonPath:
                            type: string
                        type: object
                      secrets:
                        items:
                          description: 'WebhookSecret gives the templates all keys
                            of a Secret, which needs the label external-secrets.io/type:
                            webhook.'
                          properties:
                            name:
                              description: Name is what the templates call it.
                              type: string
                            secretRef:
                              description: SecretKeyRef names one key of a Secret.
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  description: Namespace can be another one only in
                                    a ClusterSecretStore. There, none means that of
                                    the store's user.
                                  type: string
                              type: object
                          required:
                          - name
                          - secretRef
                          type: object
                        type: array
                      timeout:
                        description: Timeout is 20s by default, and 50s at most.
                        maxLength: 64
                        type: string
                      url:
                        type: string
                    required:
                    - url
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              refreshInterval:
                anyOf:
                - type: integer
                - type: string
                description: RefreshInterval is the time between checks of the store,
                  in seconds or as a duration.
                x-kubernetes-int-or-string: true
              retrySettings:
                description: RetrySettings says how a failed call is repeated.
                properties:
                  maxRetries:
                    format: int32
                    type: integer
                  retryInterval:
                    description: Duration is a length of time as Go writes it, such
                      as 90s or 1h30m.
                    maxLength: 64
                    type: string
                type: object
            required:
            - provider
            type: object
          status:
            description: StoreStatus is the outcome of the last check.
            properties:
              capabilities:
                type: string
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
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
