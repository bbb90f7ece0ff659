package node_test

import (
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/test/node"
)

// These tests only look. To try a write or a connection would harm the machine in just the case that they are to find.

func TestTheNodeHasNoRouteOut(t *testing.T) {
	node.Get(t)
	addresses, err := net.InterfaceAddrs()
	must(t, err)
	for _, address := range addresses {
		isOurs := slices.Contains([]string{node.IP + "/32", "198.51.100.1/24"}, address.String())
		if address.(*net.IPNet).IP.IsGlobalUnicast() && !isOurs {
			t.Errorf("the node has the address %s", address)
		}
	}
	for _, route := range rowsOf(t, "/proc/net/route")[1:] {
		if device := route[0]; device != "pods" {
			t.Errorf("the node has a route by %s", device)
		}
	}
}

func TestKernelSettingsAndCgroupsAreReadOnly(t *testing.T) {
	node.Get(t)
	readOnly := map[string]bool{"/proc/sys/vm": false, "/proc/sys/kernel": false, "/proc/sys/fs": false}
	for _, mount := range rowsOf(t, "/proc/mounts") {
		path, kind, options := mount[1], mount[2], strings.Split(mount[3], ",")
		if _, isSetting := readOnly[path]; isSetting || strings.HasPrefix(kind, "cgroup") {
			readOnly[path] = slices.Contains(options, "ro")
		}
	}
	for path, is := range readOnly {
		if !is {
			t.Errorf("%s is not read-only", path)
		}
	}
}

func rowsOf(t *testing.T, path string) (rows [][]string) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	for line := range strings.Lines(string(text)) {
		rows = append(rows, strings.Fields(line))
	}
	return rows
}
