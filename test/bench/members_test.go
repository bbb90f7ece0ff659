package bench

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/testbed"
)

// endpoint is one more loopback address of a server. It passes on bytes, unless it is made to hang.
type endpoint struct {
	config *rest.Config
	hang   sync.RWMutex
}

func (s *site) endpoint() *endpoint {
	s.b.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.b, err)
	s.b.Cleanup(func() { _ = listener.Close() })
	e := &endpoint{config: rest.CopyConfig(s.Config)}
	e.config.Host = "https://" + listener.Addr().String()
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", strings.TrimPrefix(s.Config.Host, "https://"))
			if err != nil {
				_ = near.Close()
				continue
			}
			go e.relay(near, far)
			go e.relay(far, near)
		}
	}()
	return e
}

func (e *endpoint) relay(from io.Reader, to io.WriteCloser) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32*kib)
	for {
		n, err := from.Read(buffer)
		e.hang.RLock()
		_, failed := to.Write(buffer[:n])
		e.hang.RUnlock()
		if err != nil || failed != nil {
			return
		}
	}
}

// join registers a member that is confined to the namespace of its own name.
func (r *rig) join(name string, member *rest.Config) {
	r.b.Helper()
	credential := secret("keyward-system", name, nil, nil)
	credential.Data = map[string][]byte{"token": []byte(member.BearerToken), "ca.crt": member.CAData}
	must(r.b, r.admin[0].Create(r.b.Context(), credential))
	r.apply(fmt.Sprintf(`{apiVersion: keyward.dev/v1alpha1, kind: MemberCluster, metadata: {name: %s}, spec: {endpoint: {server: %q, secret: {name: %[1]s}},
  watchNamespaces: [%[1]s], targetNamespaces: [%[1]s], allowedNamespaces: {names: [data]}}}`, name, member.Host))
}

const toMembers = `{clusters: {names: ["team-*"]}, namespaces: {names: ["team-*"]}}`

func BenchmarkMembers(b *testing.B) {
	count := sized(50, 3)
	r, server := newRig(b), newSite(b, testbed.Options{})
	server.teams(count)
	must(b, r.admin[0].Create(b.Context(), secret("data", "db", random(kib), nil)))
	r.apply(delivery("db", toMembers))
	o := server.observe(secrets, "metadata.name=db")
	r.start()
	heapAlone := r.liveHeap()
	alone, _ := r.resident()

	var endpoints []*endpoint
	var plain []client.Client
	o.time(count, anything, func() {
		for i := range count {
			e := server.endpoint()
			r.join(team(i), e.config)
			endpoints, plain = append(endpoints, e), append(plain, connect(b, e.config))
		}
	})
	r.settle()
	resident, _ := r.resident()
	b.ReportMetric((resident-alone)*kib/float64(count), "KiB/member")
	b.ReportMetric((r.liveHeap()-heapAlone)*kib/float64(count), "heap-KiB/member")

	// The last one hangs from just before each change, so the controller cannot know.
	well, hanging := count-1, endpoints[count-1]
	r.race(sized(21, 1), 1.5, func() time.Duration {
		var value []byte
		hanging.hang.Lock()
		took := o.time(well, anything, func() { value, _ = r.change("db") })
		server.verify(well, "db", value)
		o.time(1, anything, hanging.hang.Unlock)
		return took
	}, func() time.Duration {
		var value []byte
		took := o.time(well, anything, func() {
			value, _ = r.change("db")
			r.plain.each(b, well, func(ctx context.Context, _ client.Client, i int) error {
				return write(ctx, plain[i], secret(team(i), "db", value, nil))
			})
		})
		o.time(1, anything, func() { must(b, write(b.Context(), plain[well], secret(team(well), "db", value, nil))) })
		return took
	})
}
