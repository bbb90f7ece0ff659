package controller

import (
	"context"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/member"
	"keyward.dev/keyward/internal/rollout"
	"keyward.dev/keyward/internal/rollout/progress"
)

// addRestarts adds the engines that restart workloads, on the hub and on members.
func (c *controller) addRestarts(options Options, tracer *progress.Tracer) (err error) {
	host := c.host
	config := rollout.Config{Settings: *options.Restarts, Upstream: tracer, SystemNamespace: options.SystemNamespace, Clock: options.Clock, Log: options.Log}
	hub := rollout.Cluster{
		Objects: host.Cluster, Server: host.Config, Namespaces: options.WatchNamespaces, Events: host.Events, Dialect: host.RestartDialect,
		Observe: dialect.CheckWorkloads(host, func(ref kube.Ref) *kube.Meta { return c.restarts.Hub.Workload(ref) }),
	}
	c.restarts, err = rollout.New(config, hub, rollout.KeyClient{Reader: host.Views.Live, Writer: host.Client})
	if err != nil {
		return err
	}
	c.starters = append(c.starters, c.restarts.Hub.Follow)
	tracer.Restart = c.restarts
	host.ReconsiderWorkloads = c.restarts.Hub.NamespaceChanged
	host.Lead(c.restarts.Hub.Run)
	host.Members.Subscribe(member.Subscriber{
		Connected:    c.restartOnMember,
		Disconnected: func(name string, _ *problem.Problem) { c.restarts.Disconnect(name) },
		Removed:      c.restarts.Disconnect,
	})
	return nil
}

func (c *controller) restartOnMember(name string, connection *member.Connection) (job func(context.Context)) {
	if !connection.AllowsRestarts() {
		c.restarts.ConnectWithoutRestarts(name)
		return nil
	}
	log := c.host.Log.WithValues("member", name)
	core, err := corev1client.NewForConfig(connection.Config())
	if err == nil {
		job, err = c.restarts.Connect(rollout.Cluster{
			Member: name, Objects: connection.Cluster(), Server: connection.Config(), Namespaces: connection.WatchedNamespaces(),
			Events: &event.Recorder{Client: core, Clock: c.host.Clock, Log: log},
		})
	}
	if err != nil {
		log.Error(err, "Could not make the clients for this member's workloads")
	}
	return job
}
