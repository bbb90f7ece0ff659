package node_test

import (
	"os"
	"testing"

	"keyward.dev/keyward/test/node"
)

// A test that disturbs Keyward runs alone. The others run in parallel, afterwards.
func TestMain(m *testing.M) { os.Exit(node.Main(m)) }
