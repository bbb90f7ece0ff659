---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ecrauthorizationtokens.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: ECRAuthorizationToken
    listKind: ECRAuthorizationTokenList
    plural: ecrauthorizationtokens
    singular: ecrauthorizationtoken
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ECRAuthorizationToken gets a login to Amazon's container registry.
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
            description: ECRAuthorizationTokenSpec names the registry by its region.
            properties:
              auth:
                description: AWSAuth says how to log in to AWS. With no method, the
                  controller's own identity is used.
                properties:
                  jwt:
                    description: AWSJWTAuth assumes the role that a ServiceAccount's
                      annotation eks.amazonaws.com/role-arn names.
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
                  secretRef:
                    description: AWSAccessKey names the parts of an access key.
                    properties:
                      accessKeyIDSecretRef:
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
                      secretAccessKeySecretRef:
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
                      sessionTokenSecretRef:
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
        type: object
    served: true
    storage: true
