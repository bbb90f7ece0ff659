---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: githubaccesstokens.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: GithubAccessToken
    listKind: GithubAccessTokenList
    plural: githubaccesstokens
    singular: githubaccesstoken
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: GithubAccessToken gets a token of a GitHub App's installation.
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
            description: GithubAccessTokenSpec names the installation, and may narrow
              its token.
            properties:
              appID:
                type: string
              auth:
                description: GithubAuth has the App's credential.
                properties:
                  privateKey:
                    description: GithubPrivateKey names the App's key, in PEM.
                    properties:
                      secretRef:
                        description: SecretKeyRef names one key of a Secret.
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
        type: object
    served: true
    storage: true
