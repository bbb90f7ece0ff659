---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: secretmanagersecretversions.secretmanager.cnrm.cloud.google.com
spec:
  group: secretmanager.cnrm.cloud.google.com
  names:
    categories:
    - gcp
    kind: SecretManagerSecretVersion
    listKind: SecretManagerSecretVersionList
    plural: secretmanagersecretversions
    shortNames:
    - gcpsecretmanagersecretversion
    - gcpsecretmanagersecretversions
    singular: secretmanagersecretversion
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].lastTransitionTime
      name: Status Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: SecretManagerSecretVersion is a payload of a secret in Google
          Secret Manager.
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
            description: SecretManagerSecretVersionSpec is how the version should
              be.
            properties:
              deletionPolicy:
                description: DeletionPolicy is DELETE, which is the default, DISABLE
                  or ABANDON.
                type: string
              enabled:
                description: Enabled is true if it is not set.
                type: boolean
              isSecretDataBase64:
                description: IsSecretDataBase64 says that the data is decoded before
                  it is stored.
                type: boolean
              resourceID:
                description: ResourceID is the number of a version to take over.
                type: string
              secretData:
                description: SecretData is the payload. One field is set.
                properties:
                  value:
                    type: string
                  valueFrom:
                    description: ValueSource says where the payload comes from.
                    properties:
                      secretKeyRef:
                        description: SecretKeyRef names one key of a Secret in the
                          same namespace.
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    type: object
                type: object
              secretRef:
                description: SecretRef names the SecretManagerSecret, or projects/P/secrets/S.
                properties:
                  external:
                    description: External is the name of a Google resource.
                    type: string
                  name:
                    type: string
                  namespace:
                    description: Namespace is that of the referring object if it is
                      empty.
                    type: string
                type: object
            type: object
          status:
            description: SecretManagerSecretVersionStatus is what was last observed
              of a SecretManagerSecretVersion.
            properties:
              conditions:
                items:
                  description: Condition is the outcome of the last pass. Its only
                    type is Ready.
                  properties:
                    lastTransitionTime:
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                type: array
              createTime:
                type: string
              destroyTime:
                type: string
              externalRef:
                description: ExternalRef is the version's name, with the project's
                  ID.
                type: string
              name:
                description: Name is the version's name, with the project's number.
                type: string
              observedGeneration:
                format: int64
                type: integer
              observedState:
                description: VersionObservedState is the version as Google has it.
                properties:
                  clientSpecifiedPayloadChecksum:
                    type: boolean
                  createTime:
                    type: string
                  customerManagedEncryption:
                    description: EncryptionStatus names the key version that encrypted
                      a payload.
                    properties:
                      kmsKeyVersionName:
                        type: string
                    type: object
                  destroyTime:
                    type: string
                  name:
                    type: string
                  replicationStatus:
                    description: ReplicationStatus says where the payload is kept.
                    properties:
                      automatic:
                        description: AutomaticStatus describes a payload whose locations
                          Google chose.
                        properties:
                          customerManagedEncryption:
                            description: EncryptionStatus names the key version that
                              encrypted a payload.
                            properties:
                              kmsKeyVersionName:
                                type: string
                            type: object
                        type: object
                      userManaged:
                        description: UserManagedStatus describes a payload in listed
                          locations.
                        properties:
                          replicas:
                            items:
                              description: ReplicaStatus describes the payload in
                                one location.
                              properties:
                                customerManagedEncryption:
                                  description: EncryptionStatus names the key version
                                    that encrypted a payload.
                                  properties:
                                    kmsKeyVersionName:
                                      type: string
                                  type: object
                                location:
                                  type: string
                              type: object
                            type: array
                        type: object
                    type: object
                  scheduledDestroyTime:
                    type: string
                type: object
              version:
                description: Version is the bare number.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
