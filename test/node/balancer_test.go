package node_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"keyward.dev/keyward/test/node"
)

// balancer stands in for the servers' Service, as the node has no kube-proxy. It passes each request of
// test/cmd/keyapp to one server pod, once, and counts what comes of it. It also decides how long a pod drains.
type balancer struct {
	url string
	// hasServer is closed when the first server has joined. Clients wait for that before they begin.
	hasServer     chan struct{}
	markHasServer func()
	// mayLeave has a lock for each role, which the test holds to keep those pods draining.
	mayLeave map[string]*sync.RWMutex

	// mu is held during a request, so that no server leaves in the middle of one.
	mu      sync.Mutex
	servers []server
	turn    int
	// answered counts the requests that have succeeded, both for the client's pod and for the server's.
	answered  map[string]int
	successes int
	joined    []string
	failures  []string
}

type server struct{ pod, address string }

func newBalancer(t *testing.T) *balancer {
	t.Helper()
	listener, err := net.Listen("tcp", node.IP+":0")
	must(t, err)
	b := &balancer{
		url: "http://" + listener.Addr().String(), hasServer: make(chan struct{}),
		mayLeave: map[string]*sync.RWMutex{"server": {}, "client": {}}, answered: map[string]int{},
	}
	b.markHasServer = sync.OnceFunc(func() { close(b.hasServer) })
	routes := http.NewServeMux()
	routes.HandleFunc("/join/{role}", b.join)
	routes.HandleFunc("/leave/{role}", b.leave)
	routes.HandleFunc("/request", b.forward)
	routes.HandleFunc("/succeeded", b.noteSuccess)
	routes.HandleFunc("/failed", b.noteFailure)
	// It outlasts the test, or the pods would crash while their namespace is being deleted.
	go func() { _ = http.Serve(listener, routes) }()
	return b
}

func (b *balancer) join(_ http.ResponseWriter, r *http.Request) {
	pod := r.Header.Get("Pod")
	if r.PathValue("role") == "client" {
		<-b.hasServer
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if slices.Contains(b.joined, pod) {
		b.failures = append(b.failures, pod+" has crashed, and may have lost a request")
	}
	b.joined = append(b.joined, pod)
	if r.PathValue("role") == "server" {
		host, _, _ := net.SplitHostPort(r.RemoteAddr)
		b.servers = append(b.servers, server{pod, net.JoinHostPort(host, "8080")})
		b.markHasServer()
	}
}

func (b *balancer) leave(_ http.ResponseWriter, r *http.Request) {
	lock := b.mayLeave[r.PathValue("role")]
	lock.RLock()
	defer lock.RUnlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.servers = slices.DeleteFunc(b.servers, func(s server) bool { return s.pod == r.Header.Get("Pod") })
}

func (b *balancer) forward(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.servers) == 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	b.turn++
	to := b.servers[b.turn%len(b.servers)]
	status := to.ask(r.Header.Get("Key"))
	if status == http.StatusOK {
		b.answered[to.pod]++
		b.answered[r.Header.Get("Pod")]++
		b.successes++
	}
	w.WriteHeader(status)
}

func (s server) ask(key string) (status int) {
	request, err := http.NewRequest(http.MethodPost, "http://"+s.address, nil)
	if err != nil {
		return http.StatusBadGateway
	}
	request.Header.Set("Key", key)
	// A transport of its own uses no proxy, and with no connection to reuse it has no reason to try again.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 30 * time.Second}
	response, err := client.Do(request)
	if err != nil {
		return http.StatusBadGateway
	}
	defer response.Body.Close()
	return response.StatusCode
}

// passThrough returns an address at which each connection is passed on to one server pod, as it is.
func (b *balancer) passThrough(t *testing.T) (address string) {
	t.Helper()
	listener, err := net.Listen("tcp", node.IP+":0")
	must(t, err)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			b.pass(client)
		}
	}()
	return listener.Addr().String()
}

// pass just closes a connection that no server takes. The client reports that.
func (b *balancer) pass(client net.Conn) {
	defer client.Close()
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.servers) == 0 {
		return
	}
	b.turn++
	to := b.servers[b.turn%len(b.servers)]
	server, err := net.Dial("tcp", to.address)
	if err != nil {
		return
	}
	defer server.Close()
	// A pod that is killed closes nothing, and must not keep the lock.
	_ = client.SetDeadline(time.Now().Add(30 * time.Second))
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, client)
	b.answered[to.pod]++
}

func (b *balancer) noteSuccess(_ http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answered[r.Header.Get("Pod")]++
	b.successes++
}

func (b *balancer) noteFailure(_ http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failures = append(b.failures, fmt.Sprintf("%s %s: %s", time.Now().Format(time.TimeOnly), r.Header.Get("Pod"), r.FormValue("error")))
}

// keepDraining has the pods of a role go on working after they are asked to end, until release is called.
func (b *balancer) keepDraining(t *testing.T, role string) (release func()) {
	b.mayLeave[role].Lock()
	release = sync.OnceFunc(b.mayLeave[role].Unlock)
	t.Cleanup(release)
	return release
}

func (b *balancer) answeredFor(pod string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.answered[pod]
}

func (b *balancer) results() (requests int, failures []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.successes + len(b.failures), slices.Clone(b.failures)
}
