package value

import (
	"crypto"
	"crypto/x509"
	"errors"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
)

// Authority is a CA that can sign.
type Authority struct {
	// chain is all the certificates that came with the key. It starts with the key's own.
	chain []*x509.Certificate
	// path is how a client that trusts Bundle gets from that certificate to a root.
	path []*x509.Certificate
	key  crypto.Signer
	// Bundle is the roots that verify what it signs.
	Bundle sensitive.Value
	// bundleFault says why a certificate of the bundle that it came with was left out, if one was.
	bundleFault error
}

// ParseAuthority reads a CA from PEM text, whose certificates may be in any order.
// bundle may be empty.
func ParseAuthority(certificate, privateKey, bundle sensitive.Value) (*Authority, error) {
	certificates, err := ParseCertificates(certificate.Reveal())
	if err != nil {
		return nil, err
	}
	key, err := ParsePrivateKey(privateKey.Reveal())
	if err != nil {
		return nil, err
	}
	position := IndexOfKey(certificates, key)
	if position < 0 {
		return nil, errors.New("its private key does not belong to its certificate")
	}
	own := certificates[position]
	if !own.IsCA || !maySign(own) {
		return nil, errors.New("its certificate is not that of a CA")
	}

	var finder pathFinder
	linked := finder.pathFrom(own, certificates, never)
	roots, bundleFault := rootsFor(linked[len(linked)-1], bundle, &finder)
	// A CA that is renewed with the same key can be there twice, and clients take the one that is valid.
	candidates := slices.Concat(longestLivedFirst(roots), longestLivedFirst(certificates))
	path := finder.pathFrom(own, candidates, func(ca *x509.Certificate) bool {
		return slices.ContainsFunc(roots, ca.Equal) || finder.issued(ca, ca)
	})
	if finder.err != nil {
		return nil, finder.err
	}
	return &Authority{chain: withTheRest(linked, certificates), path: path, key: key, Bundle: EncodeCertificates(roots), bundleFault: bundleFault}, nil
}

func longestLivedFirst(certificates []*x509.Certificate) []*x509.Certificate {
	return slices.SortedStableFunc(slices.Values(certificates), func(a, b *x509.Certificate) int { return b.NotAfter.Compare(a.NotAfter) })
}

// rootsFor returns the certificates of bundle if they verify top. A bundle that
// does not is someone's list for another purpose, and top itself is then the root.
// A fault beside the roots says that some certificate of the bundle could not be read.
func rootsFor(top *x509.Certificate, bundle sensitive.Value, finder *pathFinder) (roots []*x509.Certificate, fault error) {
	roots, fault = readableCertificates(bundle.Reveal())
	verifiesTop := func(root *x509.Certificate) bool { return root.Equal(top) || finder.issued(root, top) }
	if !slices.ContainsFunc(roots, verifiesTop) {
		return []*x509.Certificate{top}, nil
	}
	if errors.Is(fault, errMalformed) {
		// The first release published no more of such a bundle, and an upgrade must not add roots to it.
		return []*x509.Certificate{top}, fault
	}
	return roots, fault
}

// intermediates is the certificates that follow one that it signs. Roots are left out.
func (a *Authority) intermediates() []*x509.Certificate {
	return slices.DeleteFunc(slices.Clone(a.chain), func(ca *x509.Certificate) bool {
		// The signature tells a root from a CA that has its root's name, but only
		// those on the path are worth that work.
		return namesAsIssuer(ca, ca) && (!slices.ContainsFunc(a.path, ca.Equal) || signedBy(ca, ca))
	})
}

// namings is the ways in which a Secret may hold a CA: as a TLS Secret does, as a pair of
// PEM files, or as the default keys of a value called ca.
var namings = []struct{ certificate, privateKey, bundle string }{
	{"tls.crt", "tls.key", "tls.bundle.crt"},
	{"crt.pem", "key.pem", ""},
	{"ca.crt", "ca.key", "ca.bundle.crt"},
}

// AuthorityIn finds a CA in the data of a Secret.
func AuthorityIn(data sensitive.Data) (authority *Authority, err error) {
	for _, naming := range namings {
		if data[naming.certificate].Len() == 0 || data[naming.privateKey].Len() == 0 {
			continue
		}
		bundle, present := data[naming.bundle]
		if !present {
			bundle = data["ca.crt"]
		}
		authority, err = ParseAuthority(data[naming.certificate], data[naming.privateKey], bundle)
		if err == nil {
			return authority, nil
		}
	}
	if err == nil {
		err = errors.New("it needs the keys tls.crt and tls.key, crt.pem and key.pem, or ca.crt and ca.key")
	}
	return nil, err
}

// Bundle joins the current certificate of a root with those of its former ones
// that are still valid. until is when the first of those expires, or zero.
func Bundle(now time.Time, current sensitive.Value, former []sensitive.Value) (bundle sensitive.Value, until time.Time) {
	roots, _ := readableCertificates(current.Reveal())
	for _, text := range former {
		chain, _ := readableCertificates(text.Reveal())
		if len(chain) == 0 || !chain[0].IsCA || !now.Before(chain[0].NotAfter) || slices.ContainsFunc(roots, chain[0].Equal) {
			continue
		}
		roots = append(roots, chain[0])
		if until.IsZero() || chain[0].NotAfter.Before(until) {
			until = chain[0].NotAfter
		}
	}
	return EncodeCertificates(roots), until
}
