# A comment that begins with error: or warning: is part of the finding that its line must get. No other line may get one.
# test/externalsecrets also applies these objects, and holds the findings against what the API server and the controller say.
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: plain, namespace: checked}
spec:
  values:
    pw: {password: {}}
    tls: {certificate: {dnsNames: [a.example.test]}}
  template:
    data:
      a: '{{ .pw | b64enc }}'
      b: '{{ .tls.bundle }}{{ pemLeaf .tls.certificate }}'
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: indexed, namespace: checked}
spec:
  values:
    db-password: {password: {}}
  template:
    data:
      a: '{{ index . "db-password" }}'
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: hyphen, namespace: checked}
spec:
  values:
    db-password: {password: {}}
  template:
    data:
      a: '{{ .db-password }}' # error: write {{ index . "db-password" }}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: part, namespace: checked}
spec:
  values:
    tls: {certificate: {dnsNames: [a.example.test]}}
  template:
    data:
      a: '{{ .tls.crt }}' # error: its parts are bundle, certificate, privateKey
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: whole, namespace: checked}
spec:
  values:
    tls: {certificate: {dnsNames: [a.example.test]}}
  template:
    data:
      a: '{{ .tls }}' # error: name one of: bundle, certificate, privateKey
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: no-parts, namespace: checked}
spec:
  values:
    pw: {password: {}}
  template:
    data:
      a: '{{ .pw.value }}' # error: value pw has no parts, so write .pw
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: no-dot, namespace: checked}
spec:
  values:
    pw: {password: {}}
  template:
    data:
      a: '{{ pw }}' # error: if it is a value, write .pw
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: typo, namespace: checked}
spec:
  values:
    pw: {password: {}}
  template:
    data:
      a: |
        first {{ .pw }}
        second {{ .pww }} # error: there is no "pww"; the values are pw
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: branch, namespace: checked}
spec:
  values:
    pw: {password: {}}
  template:
    data:
      a: '{{ .pw }}{{ if rotating "pw" }}{{ .old }}{{ end }}' # warning: once it takes this branch
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: not-pem, namespace: checked}
spec:
  values:
    pw: {password: {}}
  template:
    data:
      a: '{{ pemLeaf .pw }}' # error: template of key a
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: lacks-key, namespace: checked}
spec:
  values:
    pw: {password: {}}
  template:
    type: kubernetes.io/tls # error: needs the key tls.crt and tls.key
    data:
      a: '{{ .pw }}'
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: cron, namespace: checked}
spec:
  values:
    pw:
      password: {}
      rotate: {schedule: "61 * * * *"} # error: value pw
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: issuer, namespace: checked}
spec:
  values:
    pw: {password: {}}
    tls:
      certificate:
        dnsNames: [a.example.test]
        issuer: {value: pw} # error: is not a certificate
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: chain, namespace: checked}
spec:
  values:
    ca: {certificate: {isCA: true, commonName: ca}}
    tls: {certificate: {dnsNames: [a.example.test], issuer: {value: ca}}}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: two-sources, namespace: checked}
spec:
  values:
    pw: {password: {}, uuid: {}} # error: exactly one
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: unknown, namespace: checked}
spec:
  values:
    pw:
      password:
        lenght: 20 # error: did you mean length?
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: quoted, namespace: checked}
spec:
  values:
    pw:
      password:
        length: "20" # error: must be of type integer
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: selector, namespace: checked}
spec:
  source: {name: plain}
  to:
  - namespaces: {selector: {matchExpressions: [{key: a, operator: In}]}} # error: spec.to[0]
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: no-source, namespace: checked}
spec: # error: spec.source: it is required
  to: [{namespaces: {names: [a]}}]
---
apiVersion: secretgen.k14s.io/v1alpha1
kind: Password
metadata: {name: carvel, namespace: checked}
spec: {length: 20}
---
apiVersion: secretgen.k14s.io/v1alpha1
kind: Password
metadata: {name: negative, namespace: checked}
spec:
  digits: -1 # error: digits
---
apiVersion: secretgen.carvel.dev/v1alpha1
kind: SecretImport
metadata: {name: own, namespace: checked}
spec:
  fromNamespace: checked # error: another namespace
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: fake, namespace: checked}
spec:
  provider:
    fake:
      data: [{key: text, value: aGk=}, {key: object, value: '{"user": "app"}'}]
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: eso-index, namespace: checked}
spec:
  secretStoreRef: {name: fake}
  data: [{secretKey: tls.crt, remoteRef: {key: text}}]
  target:
    template:
      data:
        a: '{{ index . "tls.crt" | b64dec }}{{ if index . "opt" }}{{ .opt }}{{ end }}'
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: eso-extract, namespace: checked}
spec:
  secretStoreRef: {name: fake}
  dataFrom: [{extract: {key: object}}]
  target:
    template:
      data:
        a: '{{ .user }}'
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: eso-dotted, namespace: checked}
spec:
  secretStoreRef: {name: fake}
  data: [{secretKey: tls.crt, remoteRef: {key: text}}]
  target:
    template:
      data:
        a: '{{ .tls.crt }}' # error: write {{ index . "tls.crt" }}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: eso-hyphen, namespace: checked}
spec:
  secretStoreRef: {name: fake}
  data: [{secretKey: tls.crt, remoteRef: {key: text}}]
  target:
    template:
      data:
        a: '{{ .db-password }}' # error: write {{ index . "db-password" }}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: eso-policy, namespace: checked}
spec:
  secretStoreRef: {name: fake}
  data: [{secretKey: tls.crt, remoteRef: {key: text}}]
  target:
    creationPolicy: Merge
    deletionPolicy: Delete # error: does not go with
