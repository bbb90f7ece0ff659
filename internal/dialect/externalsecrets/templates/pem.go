package templates

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/produce/render"
)

// blocksIn returns the blocks that encoding/pem finds in a text, and what is left after the last.
// Keyward's own reader finds more in damaged text, and so would give other results than the operator.
func blocksIn(c *render.Call, text string) (blocks []*pem.Block, rest []byte, err error) {
	if err := c.ChargeForPEM(text); err != nil {
		return nil, nil, err
	}
	rest = []byte(text)
	for {
		var block *pem.Block
		block, rest = pem.Decode(rest)
		if block == nil {
			return blocks, rest, nil
		}
		blocks = append(blocks, block)
	}
}

// fromFirstBlock drops what comes before the first block, even on its line.
func fromFirstBlock(text string) string { return text[max(strings.Index(text, "-----BEGIN"), 0):] }

func blocksOfType(c *render.Call, kind, text string) (string, error) {
	blocks, rest, err := blocksIn(c, fromFirstBlock(text))
	if err != nil {
		return "", err
	}
	var kept []byte
	for _, block := range blocks {
		if strings.EqualFold(block.Type, kind) {
			kept = append(kept, pem.EncodeToMemory(block)...)
		}
	}
	if len(kept) == 0 && len(rest) > 0 {
		return "", render.Errorf("the text has no PEM block of that type, and has something that is not PEM")
	}
	return string(kept), nil
}

// certificatesIn takes every block for a certificate. It reads only the first if onlyFirst is set.
func certificatesIn(c *render.Call, text string, onlyFirst bool) (certificates []*x509.Certificate, err error) {
	blocks, _, err := blocksIn(c, text)
	if err != nil {
		return nil, err
	}
	if len(blocks) == 0 {
		return nil, render.Errorf("the text has no certificate in PEM")
	}
	if onlyFirst {
		blocks = blocks[:1]
	}
	for i, block := range blocks {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, render.Errorf(`PEM block %d is not a valid certificate; pass the text through filterPEM "CERTIFICATE"`, i+1)
		}
		certificates = append(certificates, certificate)
	}
	return certificates, nil
}

func toPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func certificatesToPEM(certificates []*x509.Certificate) string {
	var text strings.Builder
	for _, certificate := range certificates {
		text.WriteString(toPEM("CERTIFICATE", certificate.Raw))
	}
	return text.String()
}

func alternativeNames(c *render.Call, text string) ([]string, error) {
	certificates, err := certificatesIn(c, fromFirstBlock(text), true)
	if err != nil {
		return nil, err
	}
	certificate := certificates[0]
	names := append([]string{}, certificate.DNSNames...)
	for _, address := range certificate.IPAddresses {
		names = append(names, address.String())
	}
	names = append(names, certificate.EmailAddresses...)
	for _, uri := range certificate.URIs {
		names = append(names, uri.String())
	}
	return names, nil
}

func partOfChain(c *render.Call, which, text string) (string, error) {
	certificates, err := certificatesIn(c, text, false)
	if err != nil {
		return "", err
	}
	chain, err := chainOf(certificates)
	if err != nil {
		// The operator fails here for a chain whose leaf and root both lack an identifier, as Go makes them.
		issuers := issuersAmong(certificates)
		maps.DeleteFunc(issuers, func(certificate, _ *x509.Certificate) bool { return len(certificate.AuthorityKeyId) == 0 })
		chain, err = chainBy(issuers, certificates)
	}
	if err != nil {
		return "", err
	}
	var chosen []*x509.Certificate
	switch which {
	case "leaf":
		if !isRoot(chain[0]) {
			chosen = chain[:1]
		}
	case "intermediate":
		chosen = chain[1:]
		if root := slices.IndexFunc(chosen, isRoot); root >= 0 {
			chosen = chosen[:root]
		}
	case "root":
		if last := len(chain) - 1; isRoot(chain[last]) {
			chosen = chain[last:]
		}
	default:
		c.Warn("filterCertChain has given nothing, because its first argument is none of leaf, intermediate and root")
	}
	return certificatesToPEM(chosen), nil
}

// isRoot goes by key identifiers alone. No signature is checked.
func isRoot(certificate *x509.Certificate) bool {
	return certificate.AuthorityKeyId == nil || bytes.Equal(certificate.AuthorityKeyId, certificate.SubjectKeyId)
}

// chainOf puts the leaf first, and after each certificate its issuer.
func chainOf(certificates []*x509.Certificate) ([]*x509.Certificate, error) {
	return chainBy(issuersAmong(certificates), certificates)
}

func chainBy(issuers map[*x509.Certificate]*x509.Certificate, certificates []*x509.Certificate) (chain []*x509.Certificate, err error) {
	leaves := map[*x509.Certificate]bool{}
	for _, certificate := range certificates {
		leaves[certificate] = true
	}
	for _, issuer := range issuers {
		delete(leaves, issuer)
	}
	if len(leaves) > 1 {
		return nil, render.Errorf("the certificates are not one chain: %d of them have issued no other", len(leaves))
	}
	for leaf := range leaves {
		for next := leaf; next != nil && len(chain) <= len(certificates); next = issuers[next] {
			chain = append(chain, next)
		}
	}
	if len(chain) == 0 || len(chain) > len(certificates) {
		return nil, render.Errorf("the key identifiers of the certificates form a cycle")
	}
	return chain, nil
}

// issuersAmong maps each certificate to the first other one that has its authority's key identifier.
// As in the operator, two missing identifiers count as equal.
func issuersAmong(certificates []*x509.Certificate) map[*x509.Certificate]*x509.Certificate {
	holders := map[string][]*x509.Certificate{}
	for _, certificate := range certificates {
		id := string(certificate.SubjectKeyId)
		holders[id] = append(holders[id], certificate)
	}
	issuers := map[*x509.Certificate]*x509.Certificate{}
	for _, certificate := range certificates {
		for _, holder := range holders[string(certificate.AuthorityKeyId)] {
			if holder != certificate {
				issuers[certificate] = holder
				break
			}
		}
	}
	return issuers
}
