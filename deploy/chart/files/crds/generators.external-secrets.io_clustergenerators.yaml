---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clustergenerators.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: ClusterGenerator
    listKind: ClusterGeneratorList
    plural: clustergenerators
    singular: clustergenerator
  scope: Cluster
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterGenerator is a generator that all namespaces can use.
          Its credentials come from the namespace of each user.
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
            description: ClusterGeneratorSpec is a kind of generator, and its spec.
            properties:
              generator:
                description: Specs has the spec of exactly one kind.
                maxProperties: 1
                minProperties: 1
                properties:
                  acrAccessTokenSpec:
                    description: ACRAccessTokenSpec names the registry, and says as
                      whom to log in.
                    properties:
                      auth:
                        description: ACRAuth says how to log in to Azure. The first
                          method that is set is used.
                        properties:
                          managedIdentity:
                            description: ACRManagedIdentity is one of the controller's
                              own identities.
                            properties:
                              identityId:
                                type: string
                            type: object
                          servicePrincipal:
                            description: ACRServicePrincipal logs in with a client's
                              secret.
                            properties:
                              secretRef:
                                description: ACRClientSecret names a client's ID and
                                  secret.
                                properties:
                                  clientId:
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
                                  clientSecret:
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
                            required:
                            - secretRef
                            type: object
                          workloadIdentity:
                            description: ACRWorkloadIdentity logs in as a ServiceAccount,
                              or else as the controller.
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
                        type: object
                      environmentType:
                        default: PublicCloud
                        enum:
                        - PublicCloud
                        - USGovernmentCloud
                        - ChinaCloud
                        - GermanCloud
                        - AzureStackCloud
                        type: string
                      registry:
                        description: Registry is a host, such as example.azurecr.io.
                        type: string
                      scope:
                        description: Scope, such as repository:app:pull, asks for
                          an access token. Without it the login is a refresh token.
                        type: string
                      tenantId:
                        type: string
                    required:
                    - auth
                    - registry
                    type: object
                  ecrAuthorizationTokenSpec:
                    description: ECRAuthorizationTokenSpec names the registry by its
                      region.
                    properties:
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
                      region:
                        type: string
                      role:
                        description: Role is assumed first.
                        type: string
                      scope:
                        description: Scope is public for ECR Public.
                        type: string
                    required:
                    - region
                    type: object
                  gcrAccessTokenSpec:
                    description: GCRAccessTokenSpec says as whom to log in.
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
                      projectID:
                        type: string
                    required:
                    - auth
                    - projectID
                    type: object
                  githubAccessTokenSpec:
                    description: GithubAccessTokenSpec names the installation, and
                      may narrow its token.
                    properties:
                      appID:
                        type: string
                      auth:
                        description: GithubAuth has the App's credential.
                        properties:
                          privateKey:
                            description: GithubPrivateKey names the App's key, in
                              PEM.
                            properties:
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
                        required:
                        - privateKey
                        type: object
                      installID:
                        type: string
                      permissions:
                        additionalProperties:
                          type: string
                        type: object
                      repositories:
                        items:
                          type: string
                        type: array
                      url:
                        description: URL is that of the API. The default is github.com's.
                        type: string
                    required:
                    - appID
                    - auth
                    - installID
                    type: object
                  passwordSpec:
                    description: PasswordSpec says what a password is made of. What
                      is neither a digit nor a symbol is a letter.
                    properties:
                      allowRepeat:
                        default: false
                        description: AllowRepeat lets a character be there more than
                          once.
                        type: boolean
                      digits:
                        description: Digits is their exact number. The default is
                          a quarter of the length.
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
                        description: SecretKeys names the keys, each of which gets
                          a password of its own. The default is one key, password.
                        items:
                          type: string
                        type: array
                      symbolCharacters:
                        type: string
                      symbols:
                        description: Symbols is their exact number. The default is
                          a quarter of the length.
                        type: integer
                    type: object
                  sshKeySpec:
                    description: SSHKeySpec says which kind of key to make.
                    properties:
                      comment:
                        type: string
                      keySize:
                        description: KeySize is in bits. The default is 2048 for RSA,
                          and 256 for ECDSA.
                        maximum: 8192
                        minimum: 256
                        type: integer
                      keyType:
                        default: rsa
                        enum:
                        - rsa
                        - ecdsa
                        - ed25519
                        type: string
                    type: object
                  stsSessionTokenSpec:
                    description: STSSessionTokenSpec says how to call GetSessionToken.
                    properties:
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
                      region:
                        type: string
                      requestParameters:
                        description: STSParameters are those of GetSessionToken.
                        properties:
                          serialNumber:
                            description: SerialNumber names an MFA device.
                            type: string
                          sessionDuration:
                            description: SessionDuration is in seconds.
                            type: integer
                          tokenCode:
                            type: string
                        type: object
                      role:
                        description: Role is assumed first.
                        type: string
                    required:
                    - region
                    type: object
                  uuidSpec:
                    description: UUIDSpec has no settings.
                    type: object
                  vaultDynamicSecretSpec:
                    description: VaultDynamicSecretSpec describes the request.
                    properties:
                      allowEmptyResponse:
                        default: false
                        type: boolean
                      controller:
                        description: Controller, unless empty, leaves the generator's
                          users to the controller of that class.
                        type: string
                      getParameters:
                        additionalProperties:
                          items:
                            type: string
                          type: array
                        description: GetParameters is the query of a GET.
                        type: object
                      method:
                        description: Method is GET, which is the default, LIST or
                          DELETE. Any other is a write.
                        type: string
                      parameters:
                        description: Parameters is the body of a write.
                        x-kubernetes-preserve-unknown-fields: true
                      path:
                        type: string
                      provider:
                        description: VaultProvider is a KV engine of HashiCorp Vault.
                        properties:
                          auth:
                            description: VaultAuth says how to log in to Vault. The
                              first method that is set is used.
                            properties:
                              appRole:
                                description: VaultAppRole logs in with a role ID and
                                  a secret ID.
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
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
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
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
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
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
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
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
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
                                        description: SecretKeyRef names one key of
                                          a Secret.
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            description: Namespace can be another
                                              one only in a ClusterSecretStore. There,
                                              none means that of the store's user.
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
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  workloadIdentity:
                                    description: GCPWorkloadIdentity logs in through
                                      GKE's own pool. What is left out is that of
                                      the controller's cluster.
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
                                            description: Namespace can be another
                                              one only in a ClusterSecretStore. There,
                                              none means that of the store's user.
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
                                    description: AWSJWTAuth assumes the role that
                                      a ServiceAccount's annotation eks.amazonaws.com/role-arn
                                      names.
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
                                            description: Namespace can be another
                                              one only in a ClusterSecretStore. There,
                                              none means that of the store's user.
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
                                    description: AWSAccessKey names the parts of an
                                      access key.
                                    properties:
                                      accessKeyIDSecretRef:
                                        description: SecretKeyRef names one key of
                                          a Secret.
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            description: Namespace can be another
                                              one only in a ClusterSecretStore. There,
                                              none means that of the store's user.
                                            type: string
                                        type: object
                                      secretAccessKeySecretRef:
                                        description: SecretKeyRef names one key of
                                          a Secret.
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            description: Namespace can be another
                                              one only in a ClusterSecretStore. There,
                                              none means that of the store's user.
                                            type: string
                                        type: object
                                      sessionTokenSecretRef:
                                        description: SecretKeyRef names one key of
                                          a Secret.
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            description: Namespace can be another
                                              one only in a ClusterSecretStore. There,
                                              none means that of the store's user.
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
                                description: VaultJWTAuth logs in with a JWT from
                                  a Secret, or with a ServiceAccount's token.
                                properties:
                                  kubernetesServiceAccountToken:
                                    description: VaultAccountToken says which token
                                      to request.
                                    properties:
                                      audiences:
                                        description: Audiences is vault by default.
                                          Those of the reference are added.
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
                                            description: Namespace can be another
                                              one only in a ClusterSecretStore. There,
                                              none means that of the store's user.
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
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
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
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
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
                                        description: Namespace can be another one
                                          only in a ClusterSecretStore. There, none
                                          means that of the store's user.
                                        type: string
                                    required:
                                    - name
                                    type: object
                                required:
                                - role
                                type: object
                              ldap:
                                description: VaultUserAuth logs in with a name and
                                  a password.
                                properties:
                                  path:
                                    description: 'Path is the method''s mount: ldap
                                      or userpass by default.'
                                    type: string
                                  secretRef:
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
                                  username:
                                    type: string
                                required:
                                - username
                                type: object
                              namespace:
                                description: Namespace is where to log in, if not
                                  in the provider's namespace.
                                type: string
                              tokenSecretRef:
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
                              userPass:
                                description: VaultUserAuth logs in with a name and
                                  a password.
                                properties:
                                  path:
                                    description: 'Path is the method''s mount: ldap
                                      or userpass by default.'
                                    type: string
                                  secretRef:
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
                          checkAndSet:
                            description: VaultCheckAndSet is for an engine that demands
                              the current version with each write.
                            properties:
                              required:
                                type: boolean
                            type: object
                          forwardInconsistent:
                            description: ForwardInconsistent has a standby that lags
                              pass requests to the active node.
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
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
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
                                    description: Namespace can be another one only
                                      in a ClusterSecretStore. There, none means that
                                      of the store's user.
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
                      resultType:
                        default: Data
                        description: 'ResultType says whose members become the keys:
                          those of the answer''s data, of its auth, or of the whole
                          answer.'
                        enum:
                        - Data
                        - Auth
                        - Raw
                        type: string
                      retrySettings:
                        description: RetrySettings says how a failed call is repeated.
                        properties:
                          maxRetries:
                            format: int32
                            type: integer
                          retryInterval:
                            description: Duration is a length of time as Go writes
                              it, such as 90s or 1h30m.
                            maxLength: 64
                            type: string
                        type: object
                    required:
                    - path
                    - provider
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kind:
                type: string
            required:
            - generator
            - kind
            type: object
        type: object
    served: true
    storage: true
