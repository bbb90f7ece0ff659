---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: managedsecrets.keyward.dev
spec:
  group: keyward.dev
  names:
    categories:
    - keyward
    kind: ManagedSecret
    listKind: ManagedSecretList
    plural: managedsecrets
    shortNames:
    - msec
    singular: managedsecret
  scope: Namespaced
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
    - jsonPath: .status.nextRotation
      name: Next Rotation
      type: string
    - jsonPath: .status.notAfter
      name: Expires
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ManagedSecret makes and keeps the Secret of the same name.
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
            description: ManagedSecretSpec is a set of named values and the shape
              of their Secret.
            properties:
              adopt:
                description: |-
                  Adopt takes over a Secret that already has this name, and keeps the
                  values found in it. Without it, such a Secret is left alone and reported.
                type: boolean
              deletionPolicy:
                default: Retain
                description: |-
                  DeletionPolicy says whether the Secret and its ledger outlive this object.
                  After Retain, a re-created object carries on with the same values.
                enum:
                - Retain
                - Delete
                type: string
              movedFrom:
                description: |-
                  MovedFrom is the ManagedSecret that this one was. It carries on with that one's
                  generated values. This acts once, and can stay in the manifest.
                properties:
                  name:
                    description: Name is its name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  namespace:
                    description: |-
                      Namespace is this object's own by default. Another must consent, with its
                      annotation keyward.dev/allow-moves-to.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              onLoss:
                default: Fail
                description: OnLoss says what happens when the Secret and its ledger
                  are both gone.
                enum:
                - Fail
                - Regenerate
                type: string
              signsFor:
                description: SignsFor lets other namespaces get certificates from
                  the CA in this object's Secret. They never get its key.
                items:
                  description: |-
                    SigningRule lets some namespaces ask for certificates. A certificate must fit one rule in every
                    respect, and what a rule does not list it does not allow. In its names, {namespace} is the namespace that asks.
                  properties:
                    allowCA:
                      description: AllowCA allows certificates that have isCA. Whoever
                        has one can sign any name, whatever this rule says.
                      type: boolean
                    commonNames:
                      description: CommonNames are patterns with at most one *. A
                        common name that dnsNames allows needs none.
                      items:
                        maxLength: 128
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    dnsNames:
                      description: DNSNames are patterns in which * is any part of
                        one label, and a first label ** is one or more labels.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    emailAddresses:
                      description: EmailAddresses are patterns with at most one *
                        before the @, and a pattern of DNS names after it.
                      items:
                        maxLength: 254
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    ipAddresses:
                      description: IPAddresses are addresses, or ranges in CIDR notation.
                      items:
                        maxLength: 49
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    maxDuration:
                      description: MaxDuration is the longest duration. The default
                        is 90d.
                      maxLength: 32
                      minLength: 2
                      pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                      type: string
                    namespaces:
                      description: Namespaces are the names or globs of those that
                        may ask.
                      items:
                        description: NamespacePattern is the name of a namespace,
                          or a glob with * and ?.
                        maxLength: 63
                        minLength: 1
                        pattern: ^[a-z0-9*?]([-a-z0-9*?]*[a-z0-9*?])?$
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    organizations:
                      description: Organizations are patterns with at most one *.
                      items:
                        maxLength: 128
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    uris:
                      description: URIs are patterns in which * is any part of one
                        segment, and a last segment ** is one or more segments.
                      items:
                        maxLength: 512
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    usages:
                      description: Usages is only serverAuth by default.
                      items:
                        enum:
                        - serverAuth
                        - clientAuth
                        - codeSigning
                        - emailProtection
                        type: string
                      maxItems: 4
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - namespaces
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              template:
                description: Template shapes the Secret.
                properties:
                  data:
                    additionalProperties:
                      description: TemplateText is a Go template.
                      maxLength: 262144
                      type: string
                    description: |-
                      Data maps each key to a Go template over the values. Without it, each
                      value is published under its own name.
                    maxProperties: 256
                    type: object
                    x-kubernetes-validations:
                    - message: a key must be at most 253 letters, digits, '-', '_'
                        and '.'
                      rule: self.all(key, size(key) <= 253 && key.matches('^[.]?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$'))
                  immutable:
                    description: |-
                      Immutable makes the Secret immutable. Keyward then changes it by deleting and
                      creating it, and a running pod does not see the change.
                    type: boolean
                  mergePolicy:
                    description: |-
                      MergePolicy set to Merge adds the keys of data to those that the values have
                      without it, and data wins where both have a key. The default is Replace.
                    enum:
                    - Replace
                    - Merge
                    type: string
                  metadata:
                    description: Metadata is put on the Secret as written; it is not
                      templated.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are put on the Secret.
                        maxProperties: 64
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are put on the Secret.
                        maxProperties: 64
                        type: object
                    type: object
                  type:
                    description: Type is the Secret's type. The default is Opaque.
                    maxLength: 253
                    type: string
                type: object
              values:
                additionalProperties:
                  description: Value is one named value of a ManagedSecret.
                  properties:
                    account:
                      description: Account generates the parts username and password,
                        and sets the password where it is checked.
                      properties:
                        checkInterval:
                          description: CheckInterval is how often the published login
                            is tried. It is at least 5s. The default is 1m, and never
                            for a job.
                          maxLength: 32
                          minLength: 2
                          pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                          type: string
                        deletionPolicy:
                          description: |-
                            DeletionPolicy set to Delete removes the account when the ManagedSecret is deleted.
                            That needs spec.deletionPolicy: Delete too. The default is Retain.
                          enum:
                          - Retain
                          - Delete
                          type: string
                        existing:
                          description: |-
                            Existing is a login that an application has already. It keeps working beside Keyward's
                            first login, and is retired when this field is removed. Rotations wait until then.
                          properties:
                            username:
                              description: Username is the name with which the application
                                logs in.
                              maxLength: 255
                              minLength: 1
                              type: string
                          required:
                          - username
                          type: object
                        job:
                          description: Job is a login at any other service, which
                            your own Jobs change.
                          properties:
                            alternateUsername:
                              description: AlternateUsername takes turns with username,
                                for a service at which a user has only one password.
                              maxLength: 255
                              minLength: 1
                              type: string
                            cronJob:
                              description: |-
                                CronJob is the template of the Jobs. It is in this namespace and is suspended. Its annotation
                                keyward.dev/run-for must name this object, and keyward.dev/usernames each username.
                              maxLength: 253
                              minLength: 1
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            timeout:
                              description: Timeout is how long one Job may take. It
                                is at most 30m. The default is 5m.
                              maxLength: 32
                              minLength: 2
                              pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                              type: string
                            username:
                              description: Username is the name of the login at the
                                service.
                              maxLength: 255
                              minLength: 1
                              type: string
                          required:
                          - cronJob
                          - username
                          type: object
                        mysql:
                          description: MySQL is a user of MySQL or MariaDB.
                          properties:
                            address:
                              description: Address is where changes are made, as HOST:PORT
                                or HOST. A Service needs its namespace, as in db.shop.svc.
                              maxLength: 260
                              minLength: 1
                              type: string
                            admin:
                              description: Admin is the login that makes the changes.
                              properties:
                                name:
                                  description: ObjectName is the name of a Secret,
                                    ConfigMap or ServiceAccount.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                passwordKey:
                                  description: PasswordKey is the key of the password.
                                    The default is password.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                  type: string
                                usernameKey:
                                  description: UsernameKey is the key of the username.
                                    The default is username.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                  type: string
                              required:
                              - name
                              type: object
                            database:
                              description: Database is one that a login must be able
                                to use before it is published.
                              maxLength: 255
                              minLength: 1
                              type: string
                            hosts:
                              description: Hosts are the host parts of the user's
                                accounts, which all get the same passwords. The default
                                is %.
                              items:
                                description: DatabaseName is the name of a database,
                                  role or user, without quotes.
                                maxLength: 255
                                minLength: 1
                                type: string
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: set
                            replicas:
                              description: Replicas are the other addresses at which
                                applications log in. A password is published once
                                it works at each.
                              items:
                                description: DatabaseAddress is HOST:PORT, or HOST
                                  for the usual port.
                                maxLength: 260
                                minLength: 1
                                type: string
                              maxItems: 63
                              type: array
                              x-kubernetes-list-type: atomic
                            tls:
                              description: TLS says how connections are protected.
                                By default the server's certificate and name are verified.
                              properties:
                                ca:
                                  description: CA is a PEM bundle that replaces the
                                    system's authorities.
                                  maxLength: 262144
                                  type: string
                                caSecretRef:
                                  description: CASecretRef is such a bundle in a Secret
                                    of this namespace, in place of ca.
                                  properties:
                                    key:
                                      description: Key is a key of a Secret or ConfigMap.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                      type: string
                                    name:
                                      description: ObjectName is the name of a Secret,
                                        ConfigMap or ServiceAccount.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                                mode:
                                  description: Mode is VerifyFull by default. Require
                                    encrypts and accepts any certificate, and Disable
                                    does not encrypt.
                                  enum:
                                  - VerifyFull
                                  - Require
                                  - Disable
                                  type: string
                                serverName:
                                  description: ServerName is the name that the certificate
                                    must have. The default is the address's host.
                                  maxLength: 253
                                  type: string
                              type: object
                            user:
                              description: User must exist, at each of the hosts.
                              maxLength: 255
                              minLength: 1
                              type: string
                          required:
                          - address
                          - admin
                          - user
                          type: object
                        onTimeout:
                          description: |-
                            OnTimeout says what becomes of a former login that is still in use at
                            rotate.keepPrevious.max. The default is Keep, which retires it once its users have gone.
                          enum:
                          - Keep
                          - Retire
                          type: string
                        password:
                          description: Password describes the passwords. The default
                            is 32 letters and digits.
                          properties:
                            classes:
                              description: |-
                                Classes lists the characters to use. The password has at least one of each
                                class. By default it is any letters and digits.
                              items:
                                description: CharacterClass is a set of characters.
                                enum:
                                - lowercase
                                - uppercase
                                - digits
                                - symbols
                                type: string
                              maxItems: 4
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: set
                            exclude:
                              description: Exclude is characters that never appear.
                              maxLength: 256
                              type: string
                            length:
                              default: 32
                              description: Length is the number of characters.
                              format: int32
                              maximum: 4096
                              minimum: 1
                              type: integer
                            symbols:
                              description: Symbols is the characters of the class
                                symbols. The default is !#%+-.:=?@^_~
                              maxLength: 64
                              minLength: 1
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: length is less than the number of classes
                            rule: '!has(self.classes) || size(self.classes) <= self.length'
                          - message: symbols has no effect unless classes lists symbols
                            rule: '!has(self.symbols) || (has(self.classes) && ''symbols''
                              in self.classes)'
                        postgres:
                          description: Postgres is a role of PostgreSQL.
                          properties:
                            address:
                              description: Address is where changes are made, as HOST:PORT
                                or HOST. A Service needs its namespace, as in db.shop.svc.
                              maxLength: 260
                              minLength: 1
                              type: string
                            admin:
                              description: Admin is the login that makes the changes.
                              properties:
                                name:
                                  description: ObjectName is the name of a Secret,
                                    ConfigMap or ServiceAccount.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                passwordKey:
                                  description: PasswordKey is the key of the password.
                                    The default is password.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                  type: string
                                usernameKey:
                                  description: UsernameKey is the key of the username.
                                    The default is username.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                  type: string
                              required:
                              - name
                              type: object
                            database:
                              description: Database is the one that the application
                                uses.
                              maxLength: 255
                              minLength: 1
                              type: string
                            replicas:
                              description: Replicas are the other addresses at which
                                applications log in. A password is published once
                                it works at each.
                              items:
                                description: DatabaseAddress is HOST:PORT, or HOST
                                  for the usual port.
                                maxLength: 260
                                minLength: 1
                                type: string
                              maxItems: 63
                              type: array
                              x-kubernetes-list-type: atomic
                            role:
                              description: Role owns the data, and must exist. Keyward
                                creates the logins ROLE_a and ROLE_b.
                              maxLength: 255
                              minLength: 1
                              type: string
                            tls:
                              description: TLS says how connections are protected.
                                By default the server's certificate and name are verified.
                              properties:
                                ca:
                                  description: CA is a PEM bundle that replaces the
                                    system's authorities.
                                  maxLength: 262144
                                  type: string
                                caSecretRef:
                                  description: CASecretRef is such a bundle in a Secret
                                    of this namespace, in place of ca.
                                  properties:
                                    key:
                                      description: Key is a key of a Secret or ConfigMap.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                      type: string
                                    name:
                                      description: ObjectName is the name of a Secret,
                                        ConfigMap or ServiceAccount.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                                mode:
                                  description: Mode is VerifyFull by default. Require
                                    encrypts and accepts any certificate, and Disable
                                    does not encrypt.
                                  enum:
                                  - VerifyFull
                                  - Require
                                  - Disable
                                  type: string
                                serverName:
                                  description: ServerName is the name that the certificate
                                    must have. The default is the address's host.
                                  maxLength: 253
                                  type: string
                              type: object
                          required:
                          - address
                          - admin
                          - database
                          - role
                          type: object
                        redis:
                          description: Redis is a user of Redis or Valkey.
                          properties:
                            address:
                              description: Address is where changes are made, as HOST:PORT
                                or HOST. A Service needs its namespace, as in db.shop.svc.
                              maxLength: 260
                              minLength: 1
                              type: string
                            admin:
                              description: Admin is the login that makes the changes.
                              properties:
                                name:
                                  description: ObjectName is the name of a Secret,
                                    ConfigMap or ServiceAccount.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                passwordKey:
                                  description: PasswordKey is the key of the password.
                                    The default is password.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                  type: string
                                usernameKey:
                                  description: UsernameKey is the key of the username.
                                    The default is username.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                  type: string
                              required:
                              - name
                              type: object
                            allowUnsaved:
                              description: AllowUnsaved accepts a node that has no
                                file to save its users in, and so forgets the password
                                when it restarts.
                              type: boolean
                            replicas:
                              description: Replicas are the other addresses at which
                                applications log in. A password is published once
                                it works at each.
                              items:
                                description: DatabaseAddress is HOST:PORT, or HOST
                                  for the usual port.
                                maxLength: 260
                                minLength: 1
                                type: string
                              maxItems: 63
                              type: array
                              x-kubernetes-list-type: atomic
                            tls:
                              description: TLS says how connections are protected.
                                By default the server's certificate and name are verified.
                              properties:
                                ca:
                                  description: CA is a PEM bundle that replaces the
                                    system's authorities.
                                  maxLength: 262144
                                  type: string
                                caSecretRef:
                                  description: CASecretRef is such a bundle in a Secret
                                    of this namespace, in place of ca.
                                  properties:
                                    key:
                                      description: Key is a key of a Secret or ConfigMap.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                      type: string
                                    name:
                                      description: ObjectName is the name of a Secret,
                                        ConfigMap or ServiceAccount.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                                mode:
                                  description: Mode is VerifyFull by default. Require
                                    encrypts and accepts any certificate, and Disable
                                    does not encrypt.
                                  enum:
                                  - VerifyFull
                                  - Require
                                  - Disable
                                  type: string
                                serverName:
                                  description: ServerName is the name that the certificate
                                    must have. The default is the address's host.
                                  maxLength: 253
                                  type: string
                              type: object
                            user:
                              description: User must exist on every node.
                              maxLength: 255
                              minLength: 1
                              type: string
                          required:
                          - address
                          - admin
                          - user
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of postgres, mysql, redis and job
                        rule: '[has(self.postgres), has(self.mysql), has(self.redis),
                          has(self.job)].exists_one(set, set)'
                    bytes:
                      description: Bytes generates random bytes.
                      properties:
                        encoding:
                          default: base64
                          description: Encoding is how they are written. base64url
                            has no padding.
                          enum:
                          - hex
                          - base64
                          - base64url
                          - raw
                          type: string
                        length:
                          default: 32
                          description: Length is the number of bytes, before encoding.
                          format: int32
                          maximum: 65536
                          minimum: 1
                          type: integer
                      type: object
                    certificate:
                      description: Certificate generates and renews the parts certificate,
                        privateKey and bundle.
                      properties:
                        commonName:
                          description: CommonName is the subject's. A self-signed
                            certificate with no other subject gets its first DNS name
                            or IP address.
                          maxLength: 64
                          minLength: 1
                          type: string
                        dnsNames:
                          description: DNSNames may start with a wildcard label. Write
                            international names in Punycode.
                          items:
                            maxLength: 253
                            pattern: ^(\*\.)?[-_a-zA-Z0-9]+(\.[-_a-zA-Z0-9]+)*$
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        duration:
                          description: Duration is 90d by default, and 3650d for a
                            CA. It never outlives its CA.
                          maxLength: 32
                          minLength: 2
                          pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                          type: string
                        emailAddresses:
                          description: EmailAddresses are e-mail addresses that it
                            is valid for.
                          items:
                            maxLength: 254
                            pattern: ^[-+_a-zA-Z0-9]+(\.[-+_a-zA-Z0-9]+)*@[-a-zA-Z0-9]+(\.[-a-zA-Z0-9]+)*$
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        ipAddresses:
                          description: IPAddresses are IPv4 or IPv6 addresses that
                            it is valid for.
                          items:
                            maxLength: 45
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        isCA:
                          description: IsCA lets it sign other certificates.
                          type: boolean
                        issuer:
                          description: Issuer is the CA that signs it. With none,
                            it signs itself.
                          properties:
                            namespace:
                              description: |-
                                Namespace is that of secretRef, and this object's own by default. In another, the
                                ManagedSecret that makes the Secret must allow the certificate in its signsFor.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            secretRef:
                              description: |-
                                SecretRef is a Secret that has tls.crt and tls.key,
                                crt.pem and key.pem, or ca.crt and ca.key.
                              properties:
                                name:
                                  description: ObjectName is the name of a Secret,
                                    ConfigMap or ServiceAccount.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - name
                              type: object
                            value:
                              description: Value is a certificate of this ManagedSecret
                                that has isCA.
                              maxLength: 253
                              minLength: 1
                              pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of value and secretRef
                            rule: has(self.value) != has(self.secretRef)
                        key:
                          description: PrivateKey describes a key.
                          properties:
                            algorithm:
                              description: Algorithm is ECDSA by default, and Ed25519
                                for an SSH key.
                              enum:
                              - RSA
                              - ECDSA
                              - Ed25519
                              type: string
                            size:
                              description: Size is in bits. The default is 3072 for
                                RSA and 256 for ECDSA.
                              enum:
                              - 256
                              - 384
                              - 521
                              - 2048
                              - 3072
                              - 4096
                              format: int32
                              type: integer
                          type: object
                          x-kubernetes-validations:
                          - message: size needs algorithm RSA (2048, 3072, 4096) or
                              ECDSA (256, 384, 521)
                            rule: '!has(self.size) || (has(self.algorithm) && ((self.algorithm
                              == ''RSA'' && self.size >= 2048) || (self.algorithm
                              == ''ECDSA'' && self.size <= 521)))'
                        organizations:
                          description: Organizations are the subject's.
                          items:
                            maxLength: 64
                            type: string
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        renewBefore:
                          description: RenewBefore is how long before its end it is
                            renewed. The default is a third of its life.
                          maxLength: 32
                          minLength: 2
                          pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                          type: string
                        uris:
                          description: URIs are absolute URIs that it is valid for,
                            such as SPIFFE IDs.
                          items:
                            maxLength: 2048
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        usages:
                          description: Usages is serverAuth by default, and unrestricted
                            for a CA.
                          items:
                            enum:
                            - serverAuth
                            - clientAuth
                            - codeSigning
                            - emailProtection
                            type: string
                          maxItems: 4
                          type: array
                          x-kubernetes-list-type: set
                      type: object
                      x-kubernetes-validations:
                      - message: set commonName, dnsNames, ipAddresses, uris or emailAddresses
                        rule: has(self.commonName) || has(self.dnsNames) || has(self.ipAddresses)
                          || has(self.uris) || has(self.emailAddresses)
                      - message: a CA needs a commonName
                        rule: '!has(self.isCA) || !self.isCA || has(self.commonName)'
                    configMapKeyRef:
                      description: ConfigMapKeyRef follows a key of a ConfigMap in
                        this namespace.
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
                    githubToken:
                      description: GitHubToken gets and renews a token of a GitHub
                        App.
                      properties:
                        appID:
                          description: AppID is the App's number.
                          format: int64
                          minimum: 1
                          type: integer
                        ca:
                          description: CA, in PEM, replaces the system's authorities.
                          maxLength: 262144
                          type: string
                        installationID:
                          description: InstallationID is the number of the App's installation
                            on an account.
                          format: int64
                          minimum: 1
                          type: integer
                        permissions:
                          additionalProperties:
                            description: GitHubAccess is the level of one permission.
                            enum:
                            - read
                            - write
                            - admin
                            type: string
                          description: 'Permissions narrows the token to these, such
                            as contents: read. By default it has all of the installation''s.'
                          maxProperties: 128
                          minProperties: 1
                          type: object
                        privateKey:
                          description: PrivateKey is a key of a Secret in this namespace
                            that holds one of the App's keys, in PEM.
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
                        repositories:
                          description: Repositories narrows the token to these, named
                            without their owner. By default it has all of the installation's.
                          items:
                            maxLength: 100
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          maxItems: 500
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                        url:
                          description: URL is that of the API, such as https://github.example.com/api/v3.
                            The default is https://api.github.com.
                          maxLength: 2048
                          type: string
                      required:
                      - appID
                      - installationID
                      - privateKey
                      type: object
                    home:
                      description: |-
                        Home is a secret in a secret manager that holds a generated value. If it is
                        there it is used, and if not it is generated and put there. Rotations are made there too.
                      properties:
                        key:
                          description: Key is the secret's name or path there. It
                            is required, except in a value that has find.
                          maxLength: 512
                          minLength: 1
                          type: string
                        kind:
                          default: Store
                          description: Kind is Store, of this namespace, or ClusterStore.
                          enum:
                          - Store
                          - ClusterStore
                          type: string
                        name:
                          description: Name is the store's.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        refreshInterval:
                          description: RefreshInterval is how often it is read. The
                            default is 5m.
                          maxLength: 32
                          minLength: 2
                          pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: key is required
                        rule: has(self.key)
                    key:
                      description: Key generates the parts privateKey (PKCS#8) and
                        publicKey (PKIX), in PEM.
                      properties:
                        algorithm:
                          description: Algorithm is ECDSA by default, and Ed25519
                            for an SSH key.
                          enum:
                          - RSA
                          - ECDSA
                          - Ed25519
                          type: string
                        size:
                          description: Size is in bits. The default is 3072 for RSA
                            and 256 for ECDSA.
                          enum:
                          - 256
                          - 384
                          - 521
                          - 2048
                          - 3072
                          - 4096
                          format: int32
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: size needs algorithm RSA (2048, 3072, 4096) or ECDSA
                          (256, 384, 521)
                        rule: '!has(self.size) || (has(self.algorithm) && ((self.algorithm
                          == ''RSA'' && self.size >= 2048) || (self.algorithm == ''ECDSA''
                          && self.size <= 521)))'
                    password:
                      description: Password generates a random password.
                      properties:
                        classes:
                          description: |-
                            Classes lists the characters to use. The password has at least one of each
                            class. By default it is any letters and digits.
                          items:
                            description: CharacterClass is a set of characters.
                            enum:
                            - lowercase
                            - uppercase
                            - digits
                            - symbols
                            type: string
                          maxItems: 4
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                        exclude:
                          description: Exclude is characters that never appear.
                          maxLength: 256
                          type: string
                        length:
                          default: 32
                          description: Length is the number of characters.
                          format: int32
                          maximum: 4096
                          minimum: 1
                          type: integer
                        symbols:
                          description: Symbols is the characters of the class symbols.
                            The default is !#%+-.:=?@^_~
                          maxLength: 64
                          minLength: 1
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: length is less than the number of classes
                        rule: '!has(self.classes) || size(self.classes) <= self.length'
                      - message: symbols has no effect unless classes lists symbols
                        rule: '!has(self.symbols) || (has(self.classes) && ''symbols''
                          in self.classes)'
                    protected:
                      description: |-
                        Protected has the value changed only by a request that names it. A rotation, purge
                        or rollback of the whole object leaves it alone, and so does onLoss: Regenerate.
                      type: boolean
                    registryLogin:
                      description: RegistryLogin gets and renews the parts registry,
                        username and password.
                      properties:
                        acr:
                          description: ACR is Azure Container Registry.
                          properties:
                            auth:
                              description: AzureAuth is how to prove an identity to
                                Microsoft Entra ID. The cloud is that of the service
                                which is called.
                              properties:
                                ambient:
                                  description: Ambient is the controller's own cloud
                                    identity. Only a ClusterStore, or a ManagedSecret
                                    in the system namespace, can use it.
                                  type: object
                                clientCertificate:
                                  description: AzureClientCertificate names the keys
                                    of Secrets that hold one of the application's
                                    certificates.
                                  properties:
                                    certificate:
                                      description: Certificate is in PEM.
                                      properties:
                                        key:
                                          description: Key is a key of a Secret or
                                            ConfigMap.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                          type: string
                                        name:
                                          description: ObjectName is the name of a
                                            Secret, ConfigMap or ServiceAccount.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          type: string
                                      required:
                                      - key
                                      - name
                                      type: object
                                    privateKey:
                                      description: PrivateKey is an RSA key in PEM,
                                        not encrypted. By default it is looked for
                                        beside the certificate.
                                      properties:
                                        key:
                                          description: Key is a key of a Secret or
                                            ConfigMap.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                          type: string
                                        name:
                                          description: ObjectName is the name of a
                                            Secret, ConfigMap or ServiceAccount.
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
                                  description: ClientID is that of an application
                                    or a managed identity. With ambient, the default
                                    is the controller's.
                                  maxLength: 36
                                  minLength: 1
                                  type: string
                                clientSecret:
                                  description: ClientSecret is a key of a Secret that
                                    holds the value of one of the application's secrets.
                                  properties:
                                    key:
                                      description: Key is a key of a Secret or ConfigMap.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                      type: string
                                    name:
                                      description: ObjectName is the name of a Secret,
                                        ConfigMap or ServiceAccount.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                                tenantID:
                                  description: TenantID is the directory's ID, or
                                    one of its domain names. With ambient, the default
                                    is the controller's.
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
                                      description: 'ServiceAccountName needs, except
                                        in a ClusterStore, the annotation keyward.dev/allow-tokens:
                                        "true".'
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
                              - message: set tenantID and clientID; only ambient can
                                  do without them
                                rule: has(self.ambient) || has(self.tenantID) && has(self.clientID)
                            registry:
                              description: Registry is a host such as example.azurecr.io.
                                It must be one of Azure's, and says which cloud to
                                log in to.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - auth
                          - registry
                          type: object
                        ecr:
                          description: ECR is Amazon's private registry of one account
                            and region.
                          properties:
                            auth:
                              description: AWSAuth is how to prove an identity to
                                AWS.
                              properties:
                                accessKey:
                                  description: AWSAccessKey names the keys of Secrets
                                    that hold an access key.
                                  properties:
                                    id:
                                      description: KeyRef names one key of an object
                                        in the same namespace.
                                      properties:
                                        key:
                                          description: Key is a key of a Secret or
                                            ConfigMap.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                          type: string
                                        name:
                                          description: ObjectName is the name of a
                                            Secret, ConfigMap or ServiceAccount.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          type: string
                                      required:
                                      - key
                                      - name
                                      type: object
                                    secret:
                                      description: KeyRef names one key of an object
                                        in the same namespace.
                                      properties:
                                        key:
                                          description: Key is a key of a Secret or
                                            ConfigMap.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                          type: string
                                        name:
                                          description: ObjectName is the name of a
                                            Secret, ConfigMap or ServiceAccount.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          type: string
                                      required:
                                      - key
                                      - name
                                      type: object
                                    sessionToken:
                                      description: KeyRef names one key of an object
                                        in the same namespace.
                                      properties:
                                        key:
                                          description: Key is a key of a Secret or
                                            ConfigMap.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                          type: string
                                        name:
                                          description: ObjectName is the name of a
                                            Secret, ConfigMap or ServiceAccount.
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
                                  description: Ambient is the controller's own cloud
                                    identity. Only a ClusterStore, or a ManagedSecret
                                    in the system namespace, can use it.
                                  type: object
                                assumeRoles:
                                  description: AssumeRoles are assumed in turn, the
                                    first with the credential above and each later
                                    one with the role before it.
                                  items:
                                    description: AWSRole is one role of a chain.
                                    properties:
                                      externalID:
                                        description: ExternalID is the one that the
                                          role's trust policy asks for.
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
                                  description: AWSWebIdentity exchanges a ServiceAccount's
                                    token for a role.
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
                                      description: 'ServiceAccountName needs, except
                                        in a ClusterStore, the annotation keyward.dev/allow-tokens:
                                        "true".'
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
                              - message: set exactly one of accessKey, webIdentity
                                  and ambient
                                rule: '[has(self.accessKey), has(self.webIdentity),
                                  has(self.ambient)].exists_one(set, set)'
                            endpoint:
                              description: Endpoint replaces that of ECR's API in
                                the region.
                              maxLength: 2048
                              type: string
                            region:
                              description: Region is one such as eu-west-1.
                              maxLength: 64
                              minLength: 1
                              type: string
                            stsEndpoint:
                              description: STSEndpoint replaces the region's, for
                                assuming roles.
                              maxLength: 2048
                              type: string
                          required:
                          - auth
                          - region
                          type: object
                        google:
                          description: Google is Artifact Registry.
                          properties:
                            auth:
                              description: GCPAuth is how to prove an identity to
                                Google.
                              properties:
                                ambient:
                                  description: Ambient is the controller's own cloud
                                    identity. Only a ClusterStore, or a ManagedSecret
                                    in the system namespace, can use it.
                                  type: object
                                federation:
                                  description: GCPFederation exchanges a ServiceAccount's
                                    token by Workload Identity Federation.
                                  properties:
                                    audience:
                                      description: Audience is the token's. By default
                                        it follows from Provider.
                                      maxLength: 1024
                                      type: string
                                    impersonate:
                                      description: Impersonate is the address of a
                                        Google service account to act as.
                                      maxLength: 256
                                      type: string
                                    provider:
                                      description: Provider is the resource name of
                                        the identity provider.
                                      maxLength: 1024
                                      minLength: 1
                                      type: string
                                    serviceAccountName:
                                      description: 'ServiceAccountName needs, except
                                        in a ClusterStore, the annotation keyward.dev/allow-tokens:
                                        "true".'
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required:
                                  - provider
                                  - serviceAccountName
                                  type: object
                                gke:
                                  description: GKE uses the workload identity that
                                    a GKE cluster gives its ServiceAccounts.
                                  properties:
                                    clusterLocation:
                                      description: ClusterLocation is the cluster's
                                        region or zone.
                                      maxLength: 64
                                      minLength: 1
                                      type: string
                                    clusterName:
                                      description: ClusterName is the name of the
                                        cluster in which Keyward runs.
                                      maxLength: 64
                                      minLength: 1
                                      type: string
                                    clusterProject:
                                      description: ClusterProject is the ID of the
                                        cluster's project, and not its number.
                                      maxLength: 128
                                      minLength: 1
                                      type: string
                                    impersonate:
                                      description: Impersonate is the address of a
                                        Google service account to act as.
                                      maxLength: 256
                                      type: string
                                    serviceAccountName:
                                      description: 'ServiceAccountName needs, in a
                                        Store, the annotation keyward.dev/allow-tokens:
                                        "true".'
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
                                  description: ServiceAccountKey is a key of a Secret
                                    that holds a key file of type service_account.
                                  properties:
                                    key:
                                      description: Key is a key of a Secret or ConfigMap.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                      type: string
                                    name:
                                      description: ObjectName is the name of a Secret,
                                        ConfigMap or ServiceAccount.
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
                              - message: set exactly one of serviceAccountKey, federation,
                                  gke and ambient
                                rule: '[has(self.serviceAccountKey), has(self.federation),
                                  has(self.gke), has(self.ambient)].exists_one(set,
                                  set)'
                            registry:
                              description: Registry is a host such as europe-docker.pkg.dev.
                                Keyward sends nothing there.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - auth
                          - registry
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of ecr, google and acr
                        rule: '[has(self.ecr), has(self.google), has(self.acr)].exists_one(set,
                          set)'
                    renamedFrom:
                      description: |-
                        RenamedFrom is the name that a generated value had. It carries on with that value
                        and its history. This acts once, and can stay in the manifest.
                      maxLength: 200
                      minLength: 1
                      pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                      type: string
                    rotate:
                      description: Rotate says when the value is replaced, and how
                        the change is eased.
                      properties:
                        every:
                          description: Every rotates the value when it is this old.
                          maxLength: 32
                          minLength: 2
                          pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                          type: string
                        keepPrevious:
                          description: KeepPrevious publishes the former value beside
                            the new one for a while.
                          properties:
                            for:
                              description: For is a fixed time, counted from the rotation.
                              maxLength: 32
                              minLength: 2
                              pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                              type: string
                            grace:
                              description: Grace keeps it for this much longer. The
                                default is 5m.
                              maxLength: 32
                              minLength: 2
                              pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                              type: string
                            max:
                              description: Max ends it, counted from the rotation,
                                whatever is still behind. The default is 7d.
                              maxLength: 32
                              minLength: 2
                              pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                              type: string
                            until:
                              description: |-
                                Until set to RolledOut keeps it until every copy is current, and the former pods
                                of every workload that has opted in to restarts have gone. Unused keeps it until
                                no running pod may have it, whether or not Keyward restarts that pod.
                              enum:
                              - RolledOut
                              - Unused
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of for and until
                            rule: has(self.__for__) != has(self.until)
                          - message: grace and max go with until
                            rule: has(self.until) || !(has(self.grace) || has(self.max))
                        schedule:
                          description: Schedule is five cron fields, or a word such
                            as @monthly.
                          maxLength: 256
                          minLength: 1
                          type: string
                        staged:
                          description: Staged has a root CA replaced in stages, in
                            place of keepPrevious.
                          properties:
                            grace:
                              description: Grace is how long each stage goes on after
                                everything has caught up. The default is 1m.
                              maxLength: 32
                              minLength: 2
                              pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                              type: string
                            max:
                              description: Max is when each stage times out, counted
                                from its start. The default is 7d.
                              maxLength: 32
                              minLength: 2
                              pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                              type: string
                            onTimeout:
                              description: |-
                                OnTimeout is Proceed by default. Wait goes on waiting, except for
                                the other namespaces that get their certificates through signsFor.
                              enum:
                              - Proceed
                              - Wait
                              type: string
                            until:
                              description: |-
                                Until is Unused by default, which waits for every running pod. RolledOut
                                waits only for the pods of workloads that have opted in to restarts.
                              enum:
                              - RolledOut
                              - Unused
                              type: string
                          type: object
                        timeZone:
                          description: TimeZone is an IANA name for Schedule. The
                            default is UTC.
                          maxLength: 64
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: set every or schedule, not both
                        rule: '!(has(self.every) && has(self.schedule))'
                      - message: timeZone needs a schedule
                        rule: '!has(self.timeZone) || has(self.schedule)'
                    secretKeyRef:
                      description: SecretKeyRef follows a key of a Secret in this
                        namespace.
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
                    serviceAccountToken:
                      description: ServiceAccountToken requests an expiring token,
                        and refreshes it in time.
                      properties:
                        audiences:
                          description: Audiences is the API server's by default.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        duration:
                          default: 1h
                          description: Duration is at least 10m. The token is replaced
                            after two thirds of it.
                          maxLength: 32
                          minLength: 2
                          pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                          type: string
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
                    sshKey:
                      description: SSHKey generates the parts privateKey and publicKey,
                        in OpenSSH's formats.
                      properties:
                        algorithm:
                          description: Algorithm is ECDSA by default, and Ed25519
                            for an SSH key.
                          enum:
                          - RSA
                          - ECDSA
                          - Ed25519
                          type: string
                        comment:
                          description: Comment ends the public key's line.
                          maxLength: 256
                          pattern: ^[^\x00-\x1f\x7f]*$
                          type: string
                        size:
                          description: Size is in bits. The default is 3072 for RSA
                            and 256 for ECDSA.
                          enum:
                          - 256
                          - 384
                          - 521
                          - 2048
                          - 3072
                          - 4096
                          format: int32
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: size needs algorithm RSA (2048, 3072, 4096) or ECDSA
                          (256, 384, 521)
                        rule: '!has(self.size) || (has(self.algorithm) && ((self.algorithm
                          == ''RSA'' && self.size >= 2048) || (self.algorithm == ''ECDSA''
                          && self.size <= 521)))'
                    store:
                      description: Store follows a secret in a secret manager.
                      properties:
                        allProperties:
                          description: |-
                            AllProperties takes each property of a JSON object as a part of the value,
                            and by default as a key of the Secret.
                          type: boolean
                        decode:
                          description: Decode decodes the value, or each of its parts.
                            By default it is taken as it is.
                          enum:
                          - Base64
                          - Base64URL
                          type: string
                        find:
                          description: Find takes each secret that it finds as a part
                            of the value, and by default as a key of the Secret.
                          properties:
                            pattern:
                              description: Pattern is an RE2 expression to look for
                                in their names. Use ^ and $ to match all of a name.
                              maxLength: 512
                              type: string
                            prefix:
                              description: Prefix is how their names begin, such as
                                apps/shop/. Folders are searched at all depths.
                              maxLength: 512
                              type: string
                            tags:
                              additionalProperties:
                                description: TagValue is the value of a tag in a store.
                                maxLength: 512
                                type: string
                              description: Tags are the tags, labels or custom metadata
                                that they have, with these very values.
                              maxProperties: 16
                              type: object
                          type: object
                        key:
                          description: Key is the secret's name or path there. It
                            is required, except in a value that has find.
                          maxLength: 512
                          minLength: 1
                          type: string
                        kind:
                          default: Store
                          description: Kind is Store, of this namespace, or ClusterStore.
                          enum:
                          - Store
                          - ClusterStore
                          type: string
                        name:
                          description: Name is the store's.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        property:
                          description: |-
                            Property takes one property of a JSON object: the one of that very name, or else
                            the one at that path, such as db.primary.password. By default the value is the whole secret.
                          maxLength: 253
                          minLength: 1
                          type: string
                        refreshInterval:
                          description: RefreshInterval is how often it is read. The
                            default is 5m.
                          maxLength: 32
                          minLength: 2
                          pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                          type: string
                        rename:
                          description: Rename changes the names of the parts that
                            find or allProperties gives.
                          items:
                            description: Rename replaces each match of an expression
                              in a name.
                            properties:
                              from:
                                description: From is an RE2 expression.
                                maxLength: 512
                                minLength: 1
                                type: string
                              to:
                                description: To is the replacement, in which ${1}
                                  and ${name} stand for the groups of From. By default
                                  the match is removed.
                                maxLength: 253
                                type: string
                            required:
                            - from
                            type: object
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        version:
                          description: Version pins a version. By default the current
                            one is followed.
                          pattern: ^[-_a-zA-Z0-9]{1,64}$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set property or allProperties, not both
                        rule: '!(has(self.property) && has(self.allProperties) &&
                          self.allProperties)'
                      - message: set exactly one of key and find
                        rule: has(self.key) != has(self.find)
                      - message: find follows the current versions, and cannot have
                          version
                        rule: '!has(self.find) || !has(self.version)'
                      - message: rename needs find or allProperties
                        rule: '!has(self.rename) || has(self.find) || (has(self.allProperties)
                          && self.allProperties)'
                    uuid:
                      description: UUID generates a random UUID.
                      type: object
                    vaultLease:
                      description: VaultLease gets and renews a dynamic secret. Its
                        parts are the members of Vault's answer.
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
                                  description: RoleID is the role's ID, which is no
                                    secret.
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                                secretID:
                                  description: KeyRef names one key of an object in
                                    the same namespace.
                                  properties:
                                    key:
                                      description: Key is a key of a Secret or ConfigMap.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                      type: string
                                    name:
                                      description: ObjectName is the name of a Secret,
                                        ConfigMap or ServiceAccount.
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
                                  description: Certificate is a key of a Secret that
                                    holds the certificate and its chain, in PEM.
                                  properties:
                                    key:
                                      description: Key is a key of a Secret or ConfigMap.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                      type: string
                                    name:
                                      description: ObjectName is the name of a Secret,
                                        ConfigMap or ServiceAccount.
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
                                  description: PrivateKey is a key of a Secret that
                                    holds the certificate's key, in PEM.
                                  properties:
                                    key:
                                      description: Key is a key of a Secret or ConfigMap.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                      type: string
                                    name:
                                      description: ObjectName is the name of a Secret,
                                        ConfigMap or ServiceAccount.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                                role:
                                  description: Role is the one to log in as. Without
                                    it, Vault takes any role that accepts the certificate.
                                  maxLength: 256
                                  type: string
                              required:
                              - certificate
                              - privateKey
                              type: object
                            jwt:
                              description: JWT does the same, at the mount jwt by
                                default.
                              properties:
                                audience:
                                  default: vault
                                  description: Audience is the token's. It may not
                                    be the API server's own.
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
                                  description: 'ServiceAccountName needs, except in
                                    a ClusterStore, the annotation keyward.dev/allow-tokens:
                                    "true".'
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
                                  description: Role is the one to log in as. Without
                                    it, the auth method's default role is used.
                                  maxLength: 256
                                  type: string
                                token:
                                  description: Token is a key of a Secret that holds
                                    the JWT.
                                  properties:
                                    key:
                                      description: Key is a key of a Secret or ConfigMap.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                      type: string
                                    name:
                                      description: ObjectName is the name of a Secret,
                                        ConfigMap or ServiceAccount.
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
                              description: Kubernetes logs in with a ServiceAccount's
                                token, at the mount kubernetes by default.
                              properties:
                                audience:
                                  default: vault
                                  description: Audience is the token's. It may not
                                    be the API server's own.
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
                                  description: 'ServiceAccountName needs, except in
                                    a ClusterStore, the annotation keyward.dev/allow-tokens:
                                    "true".'
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - role
                              - serviceAccountName
                              type: object
                            token:
                              description: Token is a key of a Secret. A store does
                                not renew it.
                              properties:
                                key:
                                  description: Key is a key of a Secret or ConfigMap.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                  type: string
                                name:
                                  description: ObjectName is the name of a Secret,
                                    ConfigMap or ServiceAccount.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            userPassword:
                              description: UserPassword logs in with the userpass
                                or the LDAP method.
                              properties:
                                mount:
                                  default: userpass
                                  description: Mount is the auth method's path, such
                                    as ldap.
                                  maxLength: 256
                                  type: string
                                password:
                                  description: Password is a key of a Secret. White
                                    space around it is dropped.
                                  properties:
                                    key:
                                      description: Key is a key of a Secret or ConfigMap.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                                      type: string
                                    name:
                                      description: ObjectName is the name of a Secret,
                                        ConfigMap or ServiceAccount.
                                      maxLength: 253
                                      minLength: 1
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                                username:
                                  description: Username is the user's name, which
                                    is no secret.
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                              required:
                              - password
                              - username
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of token, appRole, kubernetes,
                              jwt, jwtFromSecret, userPassword and certificate
                            rule: '[has(self.token), has(self.appRole), has(self.kubernetes),
                              has(self.jwt), has(self.jwtFromSecret), has(self.userPassword),
                              has(self.certificate)].exists_one(set, set)'
                        ca:
                          description: CA, in PEM, replaces the system's authorities.
                          maxLength: 262144
                          type: string
                        namespace:
                          description: Namespace is a Vault namespace.
                          maxLength: 256
                          type: string
                        parameters:
                          additionalProperties:
                            description: VaultParameter is one parameter of a request
                              to Vault.
                            maxLength: 4096
                            type: string
                          description: Parameters are sent with a POST. Without them,
                            the path is read with a GET.
                          maxProperties: 32
                          type: object
                        path:
                          description: Path is where to ask for a credential, such
                            as database/creds/app.
                          maxLength: 512
                          minLength: 1
                          type: string
                        refreshInterval:
                          description: RefreshInterval is how often Keyward asks whether
                            the lease has been revoked. The default is 5m.
                          maxLength: 32
                          minLength: 2
                          pattern: ^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                          type: string
                      required:
                      - address
                      - auth
                      - path
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of password, bytes, uuid, key, sshKey,
                      certificate, serviceAccountToken, secretKeyRef, configMapKeyRef,
                      store, registryLogin, githubToken, vaultLease and account
                    rule: '[has(self.password), has(self.bytes), has(self.uuid), has(self.key),
                      has(self.sshKey), has(self.certificate), has(self.serviceAccountToken),
                      has(self.secretKeyRef), has(self.configMapKeyRef), has(self.store),
                      has(self.registryLogin), has(self.githubToken), has(self.vaultLease),
                      has(self.account)].exists_one(set, set)'
                  - message: only a value that Keyward generates can have rotate
                    rule: '!has(self.rotate) || !(has(self.secretKeyRef) || has(self.configMapKeyRef)
                      || has(self.serviceAccountToken) || has(self.store))'
                  - message: only a password, bytes, uuid, key or sshKey can have
                      a home
                    rule: '!has(self.home) || has(self.password) || has(self.bytes)
                      || has(self.uuid) || has(self.key) || has(self.sshKey)'
                  - message: only a password, bytes, uuid, key, sshKey or account
                      can be protected; other values expire, or follow their source
                    rule: '!has(self.protected) || !self.protected || has(self.password)
                      || has(self.bytes) || has(self.uuid) || has(self.key) || has(self.sshKey)
                      || has(self.account)'
                  - message: a protected value changes only on request; remove protected,
                      or rotate's every or schedule
                    rule: '!has(self.protected) || !self.protected || !has(self.rotate)
                      || !(has(self.rotate.every) || has(self.rotate.schedule))'
                description: Values are the named values. Each has one source and
                  a life of its own.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: 'a value''s name must be a valid Secret key of at most
                    200 characters: letters, digits, ''-'', ''_'' and ''.'''
                  rule: self.all(name, size(name) <= 200 && name.matches('^[.]?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$'))
            type: object
            x-kubernetes-validations:
            - message: set at least one value, or template.data
              rule: (has(self.values) && size(self.values) > 0) || (has(self.template)
                && has(self.template.data) && size(self.template.data) > 0)
          status:
            default:
              observedGeneration: -1
            description: ManagedSecretStatus is what was last observed of a ManagedSecret.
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
              nextRotation:
                description: NextRotation is the earliest nextRotation among the values.
                format: date-time
                type: string
              notAfter:
                description: NotAfter is the earliest notAfter among the values.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              refreshes:
                description: Refreshes answers the requests for a refresh that the
                  object's annotations have.
                items:
                  description: RefreshStatus is the answer to a request to read the
                    remote values now.
                  properties:
                    failure:
                      description: Failure says why the Secret was not current after
                        the reads. It is absent if all went well.
                      type: string
                    token:
                      description: Token is the request's.
                      type: string
                  required:
                  - token
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              remoteValues:
                description: RemoteValues describes each value that is pulled from
                  a store, or has its home in one.
                items:
                  description: RemoteValueStatus says which remote version a value
                    has.
                  properties:
                    found:
                      description: Found counts the secrets that find has found.
                      format: int32
                      type: integer
                    matches:
                      description: Matches lists the first of those.
                      items:
                        description: MatchStatus is one secret that find has found.
                        properties:
                          key:
                            description: Key is its name in the store, relative to
                              a ClusterStore's keyPrefix.
                            type: string
                          version:
                            description: Version is the one that the value has.
                            type: string
                        required:
                        - key
                        type: object
                      maxItems: 20
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: Name is the value's, in the spec.
                      type: string
                    version:
                      description: Version is the store's own name for it. It is absent
                        with find, and is "current" in a store that has no versions.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              secretUID:
                description: |-
                  SecretUID identifies the Secret, so that it is still recognised after its
                  annotations have been wiped.
                type: string
              values:
                description: Values describes each generated value that has been stored.
                items:
                  description: ValueStatus describes a generated value without revealing
                    it.
                  properties:
                    account:
                      description: Account is set for a value that is an account.
                      properties:
                        message:
                          description: Message says what the account waits for, where
                            someone can help.
                          type: string
                        phase:
                          description: |-
                            Phase is Settled when only the published login works. In Setting a new one is stored and not published yet.
                            In Overlap the former one works too, and in TimedOut it does so past keepPrevious.max. In Retiring it has
                            yet to be seen refused. In Repairing the published one has to be set again.
                          enum:
                          - Settled
                          - Setting
                          - Overlap
                          - TimedOut
                          - Retiring
                          - Repairing
                          type: string
                      required:
                      - phase
                      type: object
                    changePending:
                      description: |-
                        ChangePending is true when the generator's parameters were edited after
                        the value was made. They take effect at the next rotation.
                      type: boolean
                    history:
                      description: History lists the revisions of its former values
                        that the ledger keeps.
                      items:
                        format: int64
                        type: integer
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: Name is the value's, in the spec.
                      type: string
                    nextRotation:
                      description: NextRotation is when it will be rotated or renewed.
                      format: date-time
                      type: string
                    notAfter:
                      description: NotAfter is when a certificate, token or lease
                        expires.
                      format: date-time
                      type: string
                    previousUntil:
                      description: PreviousUntil is when the former value stops being
                        published, at the latest.
                      format: date-time
                      type: string
                    revision:
                      description: |-
                        Revision is that of the value's last change. Revisions count the changes to
                        any value of the object, from 1.
                      format: int64
                      type: integer
                    rollout:
                      description: Rollout is how far this revision has spread, for
                        a value whose keepPrevious or staged rotation waits for that.
                      properties:
                        behind:
                          description: Behind counts all that are waited for.
                          format: int32
                          type: integer
                        finished:
                          description: Finished is when the last of those that are
                            waited for had caught up.
                          format: date-time
                          type: string
                        holderCount:
                          description: HolderCount counts those workloads.
                          format: int32
                          type: integer
                        holders:
                          description: Holders lists the first of the other workloads
                            whose pods may still have a former value, of HolderCount
                            in all.
                          items:
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                        queued:
                          description: Queued says that another staged rotation follows
                            this one.
                          type: boolean
                        stage:
                          description: Stage is set for the staged rotation of a root
                            CA.
                          enum:
                          - Publishing
                          - Reissuing
                          - Done
                          type: string
                        stageUntil:
                          description: StageUntil is when the stage will end as things
                            are now.
                          format: date-time
                          type: string
                        state:
                          description: RolloutState is where a rollout stands.
                          enum:
                          - Waiting
                          - Finished
                          - TimedOut
                          type: string
                        unchecked:
                          description: Unchecked says which consumers Keyward could
                            not look at.
                          items:
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                        waitingFor:
                          description: WaitingFor lists the first of the copies and
                            workloads that are behind, of Behind in all.
                          items:
                            type: string
                          maxItems: 10
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - state
                      type: object
                    since:
                      description: Since is when this revision was stored.
                      format: date-time
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
