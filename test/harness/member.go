package harness

import (
	"os"
	"path/filepath"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/test/testbed"
)

// Member is another cluster of a test. Its Proxy stands between it and the
// controller, and the closing checks cover it too.
type Member struct {
	*Harness
	// File is an administrator's kubeconfig, which goes through the Proxy.
	File string
}

// Member gives the test one more cluster, which is not registered yet. It is of
// the release that KEYWARD_MEMBER_RELEASE names, if any.
func (h *Harness) Member() *Member {
	h.T.Helper()
	m := &Member{Harness: &Harness{T: h.T, hub: h, prefix: h.prefix, dir: h.Dir()}}
	m.cluster = pool.members.borrow(h.Lasting(), func() *cluster { return startCluster(h.T, os.Getenv("KEYWARD_MEMBER_RELEASE")) })
	h.AfterChecks(m.tidy)
	var err error
	m.Proxy, err = NewProxy(m.cluster.Config)
	must(h.T, err)
	m.Proxy.Only(kube.FieldManager)
	h.AfterChecks(m.Proxy.Close)
	m.secrets, err = startWitness(m.cluster.client)
	must(h.T, err)
	h.AfterChecks(m.secrets.stop)
	m.File = filepath.Join(m.dir, "kubeconfig")
	must(h.T, testbed.WriteKubeconfig(m.File, m.Proxy.Config(m.cluster.Config)))
	h.members = append(h.members, m)
	return m
}

// Joined is Member, after `keyward join` with flags.
func (h *Harness) Joined(name string, flags ...string) *Member {
	h.T.Helper()
	m := h.Member()
	m.Join(name, flags...)
	return m
}

// Join runs `keyward join` for the member, and waits for it if the controller is running.
func (m *Member) Join(name string, flags ...string) {
	m.T.Helper()
	if m.hub.controller != nil {
		flags = append(flags, "--wait")
	}
	if output, err := m.hub.Keyward(append([]string{"join", name, "--member-kubeconfig", m.File}, flags...)...); err != nil {
		m.T.Fatalf("%v: %s", err, output)
	}
}
