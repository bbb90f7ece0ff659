package harness

// Successor starts another cluster for the same test, with the same prefix and no controller yet. manifestFlags are as for Alone.
func (h *Harness) Successor(manifestFlags ...string) *Harness {
	h.T.Helper()
	c := startCluster(h.T, hubRelease, manifestFlags...)
	h.T.Cleanup(c.Stop)
	successor := attach(h.T, c)
	successor.prefix = h.prefix
	return successor
}
