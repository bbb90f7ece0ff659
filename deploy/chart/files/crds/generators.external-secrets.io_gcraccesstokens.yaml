---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: gcraccesstokens.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: GCRAccessToken
    listKind: GCRAccessTokenList
    plural: gcraccesstokens
    singular: gcraccesstoken
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: GCRAccessToken gets a login to Google's container registries.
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
            description: GCRAccessTokenSpec says as whom to log in.
            properties:
              auth:
                description: GCPAuth says how to log in to Google. With no method,
                  the controller's own identity is used.
                properties:
                  secretRef:
                    description: GCPKey names the JSON key of a Google service account.
                    properties:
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
                    type: object
                  workloadIdentity:
                    description: GCPWorkloadIdentity logs in through GKE's own pool.
                      What is left out is that of the controller's cluster.
                    properties:
                      clusterLocation:
                        type: string
                      clusterName:
                        type: string
                      clusterProjectID:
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
                    required:
                    - serviceAccountRef
                    type: object
                  workloadIdentityFederation:
                    description: GCPFederation logs in through a workload identity
                      pool.
                    properties:
                      audience:
                        description: Audience names the pool's provider.
                        type: string
                      awsSecurityCredentials:
                        description: GCPAWSCredentials is an AWS access key that a
                          pool trusts.
                        properties:
                          awsCredentialsSecretRef:
                            description: GCPAWSSecretRef names a Secret with aws_access_key_id,
                              aws_secret_access_key and perhaps aws_session_token.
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
                        description: CredConfig names a credential configuration of
                          the type external_account.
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
                x-kubernetes-preserve-unknown-fields: true
              projectID:
                type: string
            required:
            - auth
            - projectID
            type: object
        type: object
    served: true
    storage: true
