package account_test

import (
	"net"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/redis"
	"keyward.dev/keyward/test/testbed"
)

// otherNode starts a Valkey that has the same admin and certificate, and the same user with no password.
func (w *world) otherNode(flags ...string) *world {
	other := worldOn(w.T, start(w.T, testbed.DatabaseOptions{Kind: testbed.Valkey, Sibling: w.db, Flags: flags}))
	other.name = w.name
	other.create()
	return other
}

func hostAndPort(address string) string { return strings.Replace(address, ":", " ", 1) }

func TestRedisReplicasAreFoundFromEitherEnd(t *testing.T) {
	primary := worldOn(t, start(t, testbed.DatabaseOptions{Kind: testbed.Valkey}))
	former := primary.first()
	replica := primary.otherNode()
	replica.exec("REPLICAOF " + hostAndPort(primary.db.Address))
	primary.eventually("the replica has joined", func() bool { return strings.Contains(primary.exec("INFO replication"), "slave0:") })

	// A new node has only what its file had.
	primary.wantVerdict(former, account.Mixed)
	primary.set(account.Wanted{Current: former})
	replica.wantWorking(former)

	session, current := primary.open(former), primary.next(former)
	replica.set(account.Wanted{Current: current, Retired: []account.Login{former}})
	primary.wantWorking(current)
	primary.wantRefused(former)
	replica.must(replica.server().EndSessions(t.Context(), former))
	primary.eventually("the session has ended", func() bool { return !isAlive(primary, session) })
}

func TestRedisClusterAndANodeThatIsAway(t *testing.T) {
	flags := func() []string {
		_, port, _ := net.SplitHostPort(testbed.FreeAddress())
		return []string{"--cluster-enabled", "yes", "--cluster-port", port}
	}
	w := worldOn(t, start(t, testbed.DatabaseOptions{Kind: testbed.Valkey, Flags: flags()}))
	otherFlags := flags()
	other := w.otherNode(otherFlags...)
	w.exec("CLUSTER MEET " + hostAndPort(other.db.PlainAddress) + " " + otherFlags[len(otherFlags)-1])
	w.eventually("the nodes have met", func() bool {
		nodes := w.exec("CLUSTER NODES") + other.exec("CLUSTER NODES")
		return strings.Count(nodes, " connected") == 4 && !strings.Contains(nodes, "handshake")
	})
	current := w.first()
	other.wantWorking(current)

	other.db.Halt()
	w.wantCheckFails(current, problem.ServerUnreachable, other.db.Address)
	w.exec("ACL SETUSER NAME resetpass")
	w.wantVerdict(current, account.Mixed)
	w.wantSetFails(account.Wanted{Current: current}, problem.ServerUnreachable, other.db.Address)
	w.must(w.logIn(current))
	w.must(other.db.Resume(t.Context()))
	w.wantWorking(current)
}

func TestRedisListedNodesMustAllHaveTheUser(t *testing.T) {
	w := newWorld(t, testbed.Valkey)
	w.create()
	other := w.otherNode()
	other.exec("ACL DELUSER NAME")
	w.endpoint.Replicas = []string{other.db.Address}
	first := account.Wanted{Current: w.next(account.Login{}), IsFirst: true}
	w.wantSetFails(first, problem.AccountError, other.db.Address+": it has no user")
	w.wantRefused(first.Current)
	if other.exec("ACL GETUSER NAME") != "" {
		t.Error("a user was created")
	}
	other.create()
	w.set(first)
	other.wantWorking(first.Current)
}

func TestRedisUsersAreSavedOrTheUserIsTold(t *testing.T) {
	w := worldOn(t, start(t, testbed.DatabaseOptions{Kind: testbed.Valkey, ValkeyKeepsUsersIn: "config"}))
	restart(w)

	w = worldOn(t, start(t, testbed.DatabaseOptions{Kind: testbed.Valkey, ValkeyKeepsUsersIn: "memory"}))
	w.create()
	first := account.Wanted{Current: w.next(account.Login{}), IsFirst: true}
	w.wantSetFails(first, problem.AccountError, "allowUnsaved")
	server, err := redis.New(account.Redis{Endpoint: w.endpoint, User: w.name, AllowUnsaved: true})
	w.must(err)
	w.must(server.Set(t.Context(), first))
	w.wantWorking(first.Current)
}

func TestRedisUserThatIsOffOrTakesAnyPassword(t *testing.T) {
	w := newWorld(t, testbed.Valkey)
	w.exec("ACL SETUSER NAME nopass +ping")
	current := w.next(account.Login{})
	first := account.Wanted{Current: current, IsFirst: true}
	w.follow(w.wantSetFails(first, problem.AccountError, "is off"))
	w.follow(w.wantSetFails(first, problem.AccountError, "is nopass"))
	w.set(first)

	w.exec("ACL SETUSER NAME nopass")
	w.wantVerdict(current, account.Mixed)
	w.set(account.Wanted{Current: current})
	w.wantWorking(current)
	w.wantRefused(login(w.name, "any"))

	w.exec("ACL SETUSER NAME off")
	w.wantCheckFails(current, problem.AccountError, "is off")
}
