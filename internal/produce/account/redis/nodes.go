package redis

import (
	"cmp"
	"context"
	"net"
	"regexp"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/wire"
)

// nodeAddress is one address at which a node is reached.
type nodeAddress struct {
	// address is IP:PORT.
	address string
	// names are those that its certificate may have: the listed host that led to it, and then perhaps its own.
	names []string
}

// node is a server that has answered.
type node struct {
	nodeAddress
	// user is nil if the node lacks it.
	user *user
}

// lead is an address that is yet to be resolved, and the listed host that led to it.
type lead struct{ address, listedHost string }

// maxPlaces allows each node to be known by two addresses, such as its Service's and its Pod's.
const maxPlaces = 2 * account.MaxNodes

// survey finds every node: each address of each listed name, and then the primaries, replicas and
// cluster nodes that those name. It returns the nodes that answered, and the first failure.
func (s *server) survey(ctx context.Context) (nodes []node, failure error) {
	var leads []lead
	for _, address := range s.Addresses(account.RedisPort) {
		leads = append(leads, lead{address, wire.Host(address)})
	}
	visited, runIDs := map[string]bool{}, map[string]bool{}
	for i := 0; i < len(leads); i++ {
		addresses, err := s.addressesOf(ctx, leads[i])
		failure = cmp.Or(failure, err)
		for _, at := range addresses {
			if visited[at.address] {
				continue
			}
			visited[at.address] = true
			found, report, err := s.inspect(ctx, at)
			failure = cmp.Or(failure, err)
			if err == nil && !runIDs[report.runID] {
				runIDs[report.runID] = true
				nodes = append(nodes, found)
			}
			for _, address := range report.peers {
				isKnown := slices.ContainsFunc(leads, func(l lead) bool { return l.address == address })
				if !isKnown && len(leads) <= maxPlaces {
					leads = append(leads, lead{address, leads[i].listedHost})
				}
			}
			if len(nodes) > account.MaxNodes || len(visited) > maxPlaces || len(leads) > maxPlaces {
				return nil, problem.Retry(problem.TooLarge, "the database at %s has more than %d nodes, which is the most that an account can have", s.Address, account.MaxNodes)
			}
		}
	}
	return nodes, failure
}

func (s *server) addressesOf(ctx context.Context, l lead) ([]nodeAddress, error) {
	host, port, _ := net.SplitHostPort(l.address)
	ips, err := s.resolve(ctx, host)
	if err != nil {
		return nil, wire.Unreachable(l.address, err)
	}
	// A replica chooses the name that it announces, and anyone can get a public certificate for a name of their own.
	names := []string{l.listedHost}
	if len(s.TLS.CA) > 0 && host != l.listedHost {
		names = append(names, host)
	}
	var addresses []nodeAddress
	for _, ip := range ips {
		addresses = append(addresses, nodeAddress{net.JoinHostPort(ip.String(), port), names})
	}
	return addresses, nil
}

// report is what a node says of itself and of the others.
type report struct {
	runID     string
	isCluster bool
	peers     []string
}

func (s *server) inspect(ctx context.Context, at nodeAddress) (found node, told report, err error) {
	found.nodeAddress = at
	err = s.asAdmin(ctx, at, func(ctx context.Context, admin *session) error {
		info, err := admin.text(ctx, "info")
		if err != nil {
			return err
		}
		told = parseInfo(info)
		// Some hosts hide the run ID. Their nodes are then told apart by address.
		told.runID = cmp.Or(told.runID, at.address)
		if told.isCluster {
			list, err := admin.text(ctx, "cluster|nodes")
			if err != nil {
				return err
			}
			told.peers = parseClusterNodes(list)
		}
		if slices.ContainsFunc(told.peers, func(address string) bool { return !hostAndPort.MatchString(address) }) {
			told.peers = nil
			return errMalformed
		}
		reply, err := admin.do(ctx, "acl|getuser", s.User)
		if err != nil {
			return err
		}
		found.user, err = parseUser(reply)
		return err
	})
	return found, told, err
}

var (
	hostAndPort = regexp.MustCompile(`^([\w.-]+|\[[0-9a-fA-F:.]+\]):\d+$`)
	replicaLine = regexp.MustCompile(`^(?:slave|replica)\d+:ip=([^,]*),port=([^,]*)`)
)

func parseInfo(info string) (r report) {
	fields := map[string]string{}
	for line := range strings.Lines(info) {
		line = strings.TrimSpace(line)
		switch name, value, _ := strings.Cut(line, ":"); name {
		case "run_id", "cluster_enabled", "master_host", "master_port":
			fields[name] = value
		}
		// A backup that streams the data counts as a replica, and has no port.
		if match := replicaLine.FindStringSubmatch(line); match != nil && match[2] != "0" {
			r.peers = append(r.peers, net.JoinHostPort(match[1], match[2]))
		}
	}
	if host := fields["master_host"]; host != "" {
		r.peers = append(r.peers, net.JoinHostPort(host, fields["master_port"]))
	}
	r.runID, r.isCluster = fields["run_id"], fields["cluster_enabled"] == "1"
	return r
}

// parseClusterNodes reads lines of "ID IP:PORT@BUSPORT[,HOSTNAME] FLAGS ...". A node that
// has failed is among the results, because it would come back with the passwords that it had.
func parseClusterNodes(list string) (addresses []string) {
	for line := range strings.Lines(list) {
		fields := strings.Fields(line)
		if len(fields) < 3 {
			continue
		}
		isSkipped := func(flag string) bool { return flag == "myself" || flag == "handshake" || flag == "noaddr" }
		if slices.ContainsFunc(strings.Split(fields[2], ","), isSkipped) {
			continue
		}
		address, _, _ := strings.Cut(fields[1], "@")
		// An IPv6 address has no brackets here.
		colon := strings.LastIndex(address, ":")
		addresses = append(addresses, net.JoinHostPort(address[:max(colon, 0)], address[colon+1:]))
	}
	return addresses
}
