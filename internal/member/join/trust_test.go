package join

import (
	"encoding/pem"
	"testing"
)

func bundleOf(names ...string) (bundle []byte) {
	for _, name := range names {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(name)})...)
	}
	return bundle
}

func TestTheLikeliestWayToCheckAServer(t *testing.T) {
	own, rotating, proxys, given := bundleOf("own"), bundleOf("next", "own"), bundleOf("proxy"), bundleOf("given")
	viaProxy, viaTunnel := trust{proxys, "proxy.test"}, trust{rotating, "kubernetes"}
	for name, test := range map[string]struct {
		sources trustSources
		want    trust
	}{
		"the context's own server":           {trustSources{context: viaProxy, sameServer: true, membersCA: own}, viaProxy},
		"past a proxy":                       {trustSources{context: viaProxy, membersCA: own}, trust{ca: own}},
		"past a proxy with a public CA":      {trustSources{membersCA: own}, trust{ca: own}},
		"past a tunnel":                      {trustSources{context: viaTunnel, membersCA: own}, viaTunnel},
		"a member that names no CA":          {trustSources{context: viaProxy}, viaProxy},
		"again, through the proxy":           {trustSources{context: viaProxy, membersCA: own, registered: &trust{ca: own}}, trust{ca: own}},
		"again, while the CA rotates":        {trustSources{context: viaTunnel, membersCA: own, registered: &trust{ca: own}}, trust{ca: rotating}},
		"again, after flags":                 {trustSources{context: viaTunnel, membersCA: own, registered: &trust{given, "lb.test"}}, trust{given, "lb.test"}},
		"again, with a new CA for the proxy": {trustSources{context: viaProxy, sameServer: true, registered: &trust{given, "lb.test"}}, trust{proxys, "lb.test"}},
		"a name by flag":                     {trustSources{context: viaProxy, membersCA: own, chosen: trust{name: "lb.test"}}, trust{own, "lb.test"}},
		"a CA by flag":                       {trustSources{context: viaProxy, membersCA: own, chosen: trust{ca: given}}, trust{ca: given}},
	} {
		if got := test.sources.candidates()[0]; got.name != test.want.name || string(got.ca) != string(test.want.ca) {
			t.Errorf("%s: got %q with %q, want %q with %q", name, got.name, got.ca, test.want.name, test.want.ca)
		}
	}
}

func TestAFileThatIsNoCAIsRefused(t *testing.T) {
	for _, text := range [][]byte{nil, []byte("words"), bundleOf("not DER"), bundleOf("cut short")[:30]} {
		if CheckCA(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
