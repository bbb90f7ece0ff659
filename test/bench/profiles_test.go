package bench

import (
	"os"
	"path/filepath"

	"keyward.dev/keyward/test/testbed"
)

// profileFolder is where a benchmark saves the controller's heap profiles. If it is empty, none is saved.
var profileFolder = os.Getenv("KEYWARD_HEAP_PROFILES")

// sampleHeapFinely must come before the controller starts. By default Go samples
// once in 512 KiB, which cannot show where a single MiB has gone.
func (r *rig) sampleHeapFinely() {
	if profileFolder != "" {
		r.b.Setenv("GODEBUG", "memprofilerate=2048")
	}
}

func (r *rig) saveHeapProfile(name string) {
	r.b.Helper()
	if profileFolder == "" {
		return
	}
	profile, err := testbed.Get(r.b.Context(), "http://"+r.profiles+"/debug/pprof/heap?gc=1")
	must(r.b, err)
	must(r.b, os.WriteFile(filepath.Join(profileFolder, name+".pprof"), []byte(profile), 0o600))
}
