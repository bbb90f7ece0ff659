# A comment that begins with error: or warning: is part of the finding that its line must get. No other line may get one.
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: from-store, namespace: checked}
spec:
  values:
    cfg: {store: {name: absent, key: app}}
  template:
    data:
      a: '{{ (fromJson .cfg).user | b64dec }}'
      b: '{{ pemLeaf .cfg }}'
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: behind-a-call, namespace: checked}
spec:
  values:
    cfg: {store: {name: absent, key: app}}
  template:
    data:
      a: '{{ pemLeaf .cfg }}{{ .typo }}' # error: there is no "typo"
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: arguments, namespace: checked}
spec:
  values:
    cfg: {store: {name: absent, key: app}}
  template:
    data:
      a: '{{ b64enc .cfg .cfg }}' # error: wrong number of args
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: properties, namespace: checked}
spec:
  values:
    all: {store: {name: absent, key: app, allProperties: true}}
  template:
    data:
      a: '{{ .all.any }}{{ index .all "any-other" }}{{ range $k, $v := .all }}{{ $v }}{{ end }}'
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: keys-from-store, namespace: checked}
spec:
  values:
    all: {store: {name: absent, key: app, allProperties: true}}
  template:
    type: kubernetes.io/tls
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: json-from-store, namespace: checked}
spec:
  values:
    cfg: {store: {name: absent, key: app}}
  template:
    type: kubernetes.io/dockerconfigjson
    data:
      .dockerconfigjson: '{{ .cfg | b64dec }}'
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: with, namespace: checked}
spec:
  values:
    tls: {certificate: {dnsNames: [a.example.test]}}
  template:
    data:
      a: '{{ with .tls }}{{ .certificate }}{{ end }}'
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: unused, namespace: checked}
spec:
  values:
    pw: {password: {}}
    spare: {uuid: {}} # warning: no key of template.data uses it
  template:
    data:
      a: '{{ .pw }}'
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: trusted, namespace: checked}
spec:
  values:
    pw: {password: {}}
  template:
    type: bootstrap.kubernetes.io/token # warning: --trusted-namespaces
---
apiVersion: keyward.dev/v1alpha1
kind: ClusterStore
metadata: {name: shared}
spec:
  allowedNamespaces: {names: [checked]}
  vault: {address: "https://vault.example.test", mount: secret, auth: {token: {name: v, key: token}}}
---
apiVersion: keyward.dev/v1alpha1
kind: ClusterStore
metadata: {name: others}
spec:
  allowedNamespaces: {names: [other]}
  vault: {address: "https://vault.example.test", mount: secret, auth: {token: {name: v, key: token}}}
---
apiVersion: keyward.dev/v1alpha1
kind: ClusterStore
metadata: {name: ambient}
spec:
  allowedNamespaces: {names: [other]}
  gcp: {project: example, auth: {ambient: {}}}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: wrong-kind, namespace: checked}
spec:
  values:
    a: {store: {name: shared, key: app}} # warning: to use ClusterStore shared, set kind: ClusterStore
    b: {store: {name: others, key: app}}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: bad-key, namespace: checked}
spec:
  values:
    a:
      store: {kind: ClusterStore, name: shared, key: a/../b} # error: a Vault key must be
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: twice, namespace: checked}
spec:
  values:
    pw: {password: {}}
    pw: {uuid: {}} # error: it is also on line
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecrets # error: did you mean ManagedSecret?
metadata: {name: a}
---
apiVersion: keyward.io/v1alpha1 # error: write apiVersion: keyward.dev/v1alpha1
kind: Store
metadata: {name: a, namespace: checked}
spec: {}
---
apiVersion: keyward.dev/v1 # error: not served in this version
kind: Store
metadata: {name: a, namespace: checked}
spec: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: skipped, namespace: checked}
spec: {a: 1, a: 2}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: skipped, namespace: checked}
spec: {replicas: many, replicas: 2}
---
apiVersion: v1
kind: Namespace
metadata:
  name: receiver
  annotations:
    keyward.dev/accept_from: checked # warning: did you mean keyward.dev/accept-from?
---
apiVersion: v1
kind: Secret
metadata:
  name: fill
  namespace: checked
  annotations:
    keyward.dev/fill-from: elsewhere/db
---
apiVersion: v1
kind: Secret
metadata:
  name: fill-badly
  namespace: checked
  annotations:
    keyward.dev/fill-from: db # warning: write it as namespace/name
---
apiVersion: v1
kind: Secret
metadata:
  name: unquoted
  namespace: checked
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: true # error: put it in quotes
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: mirrored
  namespace: checked
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-alowed: "true" # warning: did you mean
---
apiVersion: v1
kind: Secret
metadata:
  name: pulls
  namespace: checked
  annotations:
    replicator.v1.mittwald.de/replicate-from: db # error: write it as namespace/name
---
apiVersion: v1
kind: Secret
metadata:
  name: pushes
  namespace: checked
  annotations:
    replicator.v1.mittwald.de/replicate-to: "team-.*"
---
apiVersion: v1
kind: Service
metadata:
  name: idle
  namespace: checked
  annotations:
    keyward.dev/restart-on-change: "true" # warning: no effect on a Service
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: restarts
  namespace: checked
  annotations:
    keyward.dev/restart-on-change: "true"
    keyward.dev/restart-window: Mon-Fri 22:00-06:00
spec:
  template:
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: maybe
  namespace: checked
  annotations:
    keyward.dev/restart-on-change: maybe # error: neither "true" nor "false"
spec:
  template:
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: window
  namespace: checked
  annotations:
    keyward.dev/restart-on-change: "true"
    keyward.dev/restart-window: nights # error: is not a window
spec:
  template:
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: domain
  namespace: checked
  annotations:
    keywrad.dev/restart-on-change: "true" # warning: did you mean keyward.dev/restart-on-change?
spec:
  template:
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: reloads
  namespace: checked
  annotations:
    reloader.stakater.com/auto: "true"
    secret.reloader.stakater.com/reload: elsewhere
spec:
  template:
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: misspelt
  namespace: checked
  annotations:
    reloader.stakater.com/atuo: "true" # warning: reloader.stakater.com/auto
spec:
  template:
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: secretgen.carvel.dev/v1alpha1
kind: SecretTemplate
metadata: {name: inputs, namespace: checked}
spec:
  inputResources: [{name: db, ref: {apiVersion: v1, kind: Secret, name: db}}]
  template:
    data:
      good: $(.db.data.password)
      bad: $(.bd.data.password) # error: the inputs are db
---
apiVersion: generators.external-secrets.io/v1alpha1
kind: Password
metadata: {name: login, namespace: checked}
spec: {length: 24}
---
apiVersion: generators.external-secrets.io/v1alpha1
kind: Password
metadata: {name: short, namespace: checked}
spec:
  length: 4
  digits: 9 # error: digits
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: generated, namespace: checked}
spec:
  secretStoreRef: {name: fake}
  dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: login}}}]
  target:
    template:
      data:
        a: '{{ .passwd }}' # error: the template is given password
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: other-generator, namespace: checked}
spec:
  secretStoreRef: {name: fake}
  dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: absent}}}]
  target:
    template:
      data:
        a: '{{ .anything }}'
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: template-from, namespace: checked}
spec:
  secretStoreRef: {name: fake}
  data: [{secretKey: tls.crt, remoteRef: {key: text}}]
  target:
    template:
      type: kubernetes.io/tls
      templateFrom: [{configMap: {name: absent, items: [{key: tls.key}]}}]
---
apiVersion: external-secrets.io/v1beta1
kind: ExternalSecret
metadata: {name: beta, namespace: checked}
spec:
  secretStoreRef: {name: absent}
  data: [{secretKey: tls.crt, remoteRef: {key: text}}]
---
apiVersion: external-secrets.io/v1
kind: ClusterExternalSecret
metadata: {name: everywhere}
spec:
  namespaces: [a]
  externalSecretSpec:
    secretStoreRef: {name: absent}
    data: [{secretKey: a, remoteRef: {key: a}}]
    target:
      template:
        data:
          url: '{{ .b }}' # error: there is no key "b"
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: provider, namespace: checked}
spec:
  provider:
    doppler: {} # error: does not support the provider
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: region, namespace: checked}
spec:
  provider:
    aws:
      service: SecretsManager
      region: Europe # error: is not an AWS region
      auth: {secretRef: {accessKeyIDSecretRef: {name: a, key: id}, secretAccessKeySecretRef: {name: a, key: key}}}
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: google-key, namespace: checked}
spec:
  provider:
    gcpsm: {projectID: example, auth: {secretRef: {secretAccessKeySecretRef: {name: a, key: json}}}}
---
apiVersion: external-secrets.io/v1alpha1
kind: PushSecret
metadata: {name: no-source, namespace: checked}
spec:
  secretStoreRefs: [{name: absent}]
  selector: {secret: {}} # error: selector must have exactly one
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: absent-cluster, namespace: checked}
spec:
  resourceSelectors: [{apiVersion: v1, kind: Secret, name: absent}]
  placement: {clusterAffinity: {clusterNames: [absent]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: spread, namespace: checked}
spec:
  resourceSelectors: [{apiVersion: v1, kind: Secret}]
  placement:
    spreadConstraints: [{maxGroups: 1}] # error: cannot honour
---
apiVersion: secretmanager.cnrm.cloud.google.com/v1beta1
kind: SecretManagerSecret
metadata: {name: ttl, namespace: checked}
spec:
  replication: {automatic: true}
  ttl: soon # error: positive duration
---
apiVersion: secretmanager.cnrm.cloud.google.com/v1beta1
kind: SecretManagerSecretVersion
metadata: {name: version, namespace: checked}
spec:
  secretRef: {name: absent}
  secretData: {valueFrom: {secretKeyRef: {name: absent, key: a}}}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: issued}
spec:
  values:
    lease:
      vaultLease: {address: "https://vault.example.test", auth: {token: {name: a, key: b}},
        path: a/../b} # error: value lease: the path
    pull:
      registryLogin:
        google:
          registry: https://gcr.io # error: is not the host of a registry
          auth: {serviceAccountKey: {name: a, key: b}}
---
apiVersion: keyward.dev/v1alpha1
kind: Store
metadata: {name: ca}
spec:
  vault:
    address: https://vault.example.test
    mount: secret
    ca: nonsense # error: holds no PEM certificate
    auth: {token: {name: a, key: b}}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: inline-cas}
spec:
  values:
    lease: {vaultLease: {address: "https://vault.example.test", ca: nonsense, auth: {token: {name: a, key: b}}, path: a/b}} # error: holds no PEM certificate
    token: {githubToken: {appID: 1, installationID: 2, ca: nonsense, privateKey: {name: a, key: b}}} # error: holds no PEM certificate
    login: {account: {postgres: {address: db.example.test, database: a, role: b, admin: {name: a}, tls: {ca: nonsense}}}} # error: holds no PEM certificate
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: inline-ca}
spec:
  provider:
    webhook:
      url: https://hook.example.test
      result: {}
      caBundle: bm9uLXNlbnNl # error: holds no PEM certificate
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: ca-elsewhere}
spec:
  provider:
    webhook: {url: "https://hook.example.test", result: {}, caProvider: {type: Secret, name: a, key: b}}
---
apiVersion: generators.external-secrets.io/v1alpha1
kind: GithubAccessToken
metadata: {name: bad-url}
spec: {appID: "1", installID: "2", url: github.example.test, auth: {privateKey: {secretRef: {name: a, key: b}}}} # error: GitHub's URL must be
---
apiVersion: generators.external-secrets.io/v1alpha1
kind: VaultDynamicSecret
metadata: {name: bad-url}
spec: {path: a/b, provider: {server: vault.example.test, auth: {tokenSecretRef: {name: a, key: b}}}} # error: the Vault address must be
---
apiVersion: generators.external-secrets.io/v1alpha1
kind: VaultDynamicSecret
metadata: {name: ca-elsewhere}
spec: {path: a/b, provider: {server: "https://vault.example.test", caProvider: {type: Secret, name: a, key: b}, auth: {tokenSecretRef: {name: a, key: b}}}}
