package fault

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

// The root is db. A server in another namespace has a certificate from it, and clients in a third have a copy of its bundle.
const (
	serverSecret, serverPod = "~shop/web", "~shop/old-server"
	clientSecret, clientPod = "~clients/db", "~clients/old-client"
	bundleKey               = "ca.bundle.crt"
	serverBundleKey         = "tls.bundle.crt"
)

var authorityFlows = []flow{{
	name: "rotate a CA in stages", always: everyClientTrustsEveryServer, timed: true,
	arrange: func(s *stage) {
		s.Namespace("~shop")
		s.Namespace("~clients", "~data")
		s.startPod(serverPod, "web", corev1.TLSCertKey)
		s.startPod(clientPod, "db", bundleKey)
		s.generate(`spec:
  values: {ca: {certificate: {isCA: true, commonName: root}, rotate: {staged: {grace: 0s}}}}
  signsFor: [{namespaces: [~shop], dnsNames: [web.example.test]}]`)
		s.Object(managed, serverSecret, "spec: {values: {tls: {certificate: {dnsNames: [web.example.test], issuer: {namespace: ~data, secretRef: {name: db}}}}}}")
		s.Object(delivery, db, "spec: {source: {name: db}, keys: {include: ["+bundleKey+"]}, to: [{namespaces: {names: [~clients]}}]}")
		s.pods[serverPod] = harness.DataOf(s.AwaitSecret(serverSecret, nil))
		s.pods[clientPod] = harness.DataOf(s.AwaitSecret(clientSecret, nil))
	},
	act:       func(s *stage) { s.askToRotate(managed) },
	meanwhile: (*stage).endAwaitedPods,
	await: func(s *stage) {
		s.awaitValue(func(v v1alpha1.ValueStatus) bool {
			return v.Revision == 2 && v.Rollout != nil && v.Rollout.Stage == v1alpha1.StageDone
		})
		root := harness.DataOf(s.Secret(db))["ca.crt"]
		s.AwaitData(clientSecret, harness.Data{bundleKey: root})
		s.AwaitSecret(serverSecret, func(secret *corev1.Secret) bool { return string(secret.Data[serverBundleKey]) == root })
	},
}}

// everyClientTrustsEveryServer covers the running pods, and any that would start now.
func everyClientTrustsEveryServer(s *stage) error {
	contents, err := s.inUse(db, serverSecret, clientSecret)
	for server, certificate := range contents {
		if !strings.Contains(server, "~shop/") {
			continue
		}
		for client, trust := range contents {
			// The server's pod has read only its certificate.
			if client == serverPod {
				continue
			}
			if err := verify(certificate, cmp.Or(trust[bundleKey], trust[serverBundleKey])); err != nil {
				return fmt.Errorf("%s does not trust %s: %w", client, server, err)
			}
		}
	}
	return err
}

func verify(server harness.Data, bundle string) error {
	pair, err := tls.X509KeyPair([]byte(server[corev1.TLSCertKey]), []byte(server[corev1.TLSPrivateKeyKey]))
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(bundle))
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "web.example.test"})
	return err
}
