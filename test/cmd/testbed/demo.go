package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/test/testbed"
)

func demo(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "keyward-demo-")
	if err != nil {
		return err
	}
	defer func() {
		_ = os.RemoveAll(dir)
		fmt.Println("\nStopped the cluster and removed its files.")
	}()
	s, err := setStage(ctx, dir)
	if err != nil {
		return err
	}
	defer s.strike()

	show := &show{stage: s, ctx: ctx}
	show.native()
	show.secretgen()
	show.replicator()
	show.member()
	show.say("What Keyward told its users")
	show.kubectl("get events -A --field-selector source=keyward -o custom-columns=NAMESPACE:.metadata.namespace,REASON:.reason,MESSAGE:.message")
	show.postgres()
	return show.err
}

func (s *show) native() {
	s.say("Generate a password, build a URL from it, and deliver that to another namespace")
	s.kubectl("apply -f examples/quickstart.yaml")
	s.kubectl("wait -n databases --for=condition=Ready managedsecret/db secretdelivery/db")
	s.kubectl("get keyward -n databases")
	url := s.await("databases/db", "url", "")
	s.await("shop/database", "DATABASE_URL", url)

	s.say("Delete the generated Secret: it comes back with the same value")
	s.kubectl("delete secret -n databases db")
	s.await("databases/db", "url", url)

	s.say("Damage the copy: it is repaired")
	s.kubectl(`patch secret -n shop database -p {"stringData":{"DATABASE_URL":"damaged"}}`)
	s.await("shop/database", "DATABASE_URL", url)

	s.say("Stop Keyward, delete the Secret and its copy, and start it again")
	s.do(s.controller.Stop)
	s.kubectl("delete secret -n databases db")
	s.kubectl("delete secret -n shop database")
	s.do(func() error { return s.startController(s.ctx) })
	s.await("databases/db", "url", url)
	s.await("shop/database", "DATABASE_URL", url)

	s.say("The shop withdraws its consent: the copy goes, and the delivery says why")
	s.kubectl("annotate namespace shop keyward.dev/accept-from-")
	s.kubectl("wait -n databases --for=condition=Ready=false secretdelivery/db")
	s.kubectl("get secretdelivery -n databases -o wide")
	s.kubectl("get secrets -n shop")
}

func (s *show) secretgen() {
	s.say("secretgen-controller's manifests: a deleted Password comes back the same")
	s.kubectl("apply -f examples/secretgen/password.yaml")
	password := s.await("queues/broker", "password", "")
	s.kubectl("delete secret -n queues broker")
	s.await("queues/broker", "password", password)

	s.say("An imported service-account token stays")
	s.kubectl("apply -f examples/secretgen/token-import.yaml")
	s.await("pipelines/deployer-token", "token", s.await("robots/deployer-token", "token", ""))
}

func (s *show) replicator() {
	s.say("kubernetes-replicator's annotations: a GitOps sync puts the stub back, and it is filled again")
	s.kubectl("apply -f examples/replicator/source.yaml -f examples/replicator/placeholder.yaml")
	login := s.await("registries/pull", ".dockerconfigjson", "")
	s.await("website/pull", ".dockerconfigjson", login)
	s.kubectl("apply -f examples/replicator/placeholder.yaml")
	s.await("website/pull", ".dockerconfigjson", login)
}

func (s *show) member() {
	s.say("Start a second cluster, and join it as a member")
	var member *testbed.Cluster
	s.do(func() (err error) {
		member, err = testbed.Start(s.ctx, testbed.Options{Dir: filepath.Join(s.Dir, "member")})
		return err
	})
	if s.err != nil {
		return
	}
	defer member.Stop()
	s.keyward("join eu-1 --label env=prod --allowed-namespaces payments --create-namespaces --collect-tokens --wait", "--member-kubeconfig="+member.Kubeconfig)
	s.kubectl("get memberclusters")

	s.say("Deliver a password there, and have it mint a token of its own")
	s.kubectl("apply -f examples/members.yaml")
	s.kubectl("wait -n payments --for=condition=Ready secretdelivery/api secretdelivery/scanner-token")
	key := s.await("payments/api", "key", "")
	s.await("payments/scanner-token", "token", "")
	s.await("payments/scanner-eu-1", "kubeconfig", "")

	s.say("On the member: the same password, which comes back when deleted, and another token")
	there := &show{stage: &stage{Cluster: member}, ctx: s.ctx, err: s.err}
	there.kubectl("delete secret -n payments api")
	there.await("payments/api", "key", key)
	there.await("payments/scanner-token", "token", "")
	s.err = there.err
	s.keyward("unjoin eu-1", "--member-kubeconfig="+member.Kubeconfig)
}

// show runs the steps of the demo until one fails.
type show struct {
	*stage
	ctx context.Context
	err error
}

func (s *show) do(step func() error) {
	if s.err == nil {
		s.err = step()
	}
}

func (s *show) say(heading string) {
	s.do(func() error {
		_, err := fmt.Printf("\n== %s\n", heading)
		return err
	})
}

func (s *show) kubectl(command string) {
	s.do(func() error {
		args := strings.Fields(command)
		shown := strings.NewReplacer(" {", " '{", "}}", "}}'").Replace(command)
		fmt.Println("$ kubectl", shown)
		output, err := s.Kubectl(s.ctx, "", args...)
		fmt.Print(output)
		return err
	})
}

// keyward runs a command. Its hidden arguments name the demo's own files.
func (s *show) keyward(command string, hidden ...string) {
	s.do(func() error {
		fmt.Println("$ keyward", command)
		cmd := exec.CommandContext(s.ctx, keyward(), slices.Concat(strings.Fields(command), hidden, []string{"--kubeconfig=" + s.Kubeconfig})...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return cmd.Run()
	})
}

// await reads a key from the cluster until it holds want, or anything if want is
// empty. It shows a fingerprint, as even a demo should print no values.
func (s *show) await(path, key, want string) (have string) {
	namespace, name, _ := strings.Cut(path, "/")
	s.do(func() error {
		for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(50 * time.Millisecond) {
			var err error
			have, err = s.Kubectl(s.ctx, "", "get", "secret", "-n", namespace, name, "-o", "jsonpath={.data."+strings.ReplaceAll(key, ".", `\.`)+"}")
			if s.ctx.Err() != nil {
				return s.ctx.Err()
			}
			if err == nil && have != "" && (want == "" || have == want) {
				fmt.Printf("  Secret %s holds %s with fingerprint %.4x\n", path, key, sha256.Sum256([]byte(have)))
				return nil
			}
		}
		return fmt.Errorf("key %s of Secret %s did not get the value that it should have", key, path)
	})
	return have
}
