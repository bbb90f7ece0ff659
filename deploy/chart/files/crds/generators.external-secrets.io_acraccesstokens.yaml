---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: acraccesstokens.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: ACRAccessToken
    listKind: ACRAccessTokenList
    plural: acraccesstokens
    singular: acraccesstoken
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ACRAccessToken gets a login to one of Azure's container registries.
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
            description: ACRAccessTokenSpec names the registry, and says as whom to
              log in.
            properties:
              auth:
                description: ACRAuth says how to log in to Azure. The first method
                  that is set is used.
                properties:
                  managedIdentity:
                    description: ACRManagedIdentity is one of the controller's own
                      identities.
                    properties:
                      identityId:
                        type: string
                    type: object
                  servicePrincipal:
                    description: ACRServicePrincipal logs in with a client's secret.
                    properties:
                      secretRef:
                        description: ACRClientSecret names a client's ID and secret.
                        properties:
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
                        type: object
                    required:
                    - secretRef
                    type: object
                  workloadIdentity:
                    description: ACRWorkloadIdentity logs in as a ServiceAccount,
                      or else as the controller.
                    properties:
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
                description: Scope, such as repository:app:pull, asks for an access
                  token. Without it the login is a refresh token.
                type: string
              tenantId:
                type: string
            required:
            - auth
            - registry
            type: object
        type: object
    served: true
    storage: true
