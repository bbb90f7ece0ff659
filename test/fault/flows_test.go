package fault

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/test/harness"
)

// flow is one thing that a user does, and that the controller answers with a few writes.
type flow struct {
	name string
	// vendor is the server that it needs, if any.
	vendor vendor
	// flags are the controller's.
	flags []string
	// arrange returns once the cluster is ready for act.
	arrange func(*stage)
	// act is one write.
	act func(*stage)
	// await returns once the controller has done the right thing. It judges the
	// clean run, and that judges the rest.
	await func(*stage)
	// creates is the kind of the object db that act creates, if deleting that undoes the flow.
	creates string
	// pulls says that it reads from the store, where a fourth failure in a row is followed by a minute's wait.
	pulls bool
	// quick flows get more faults from `make test` than the one that every flow gets.
	quick bool
	// slow flows are left to `make fault`.
	slow bool
	// crashesOnly flows get the crashes and the lost reply, and none of the other faults.
	crashesOnly bool
	// timed says that the number of its writes depends on timing, so that a run may do without one.
	timed bool

	// kinds are compared too, beside those that every flow has.
	kinds []string
	// meanwhile, if set, plays the world's part after act, such as ending a pod that is waited for. It is called again and again.
	meanwhile func(*stage)
	// always, if set, must hold after every single write. It runs beside the test, so it must not end it.
	always func(*stage) error
	// inspect, if set, describes what the flow's server holds.
	inspect func(*stage, numbering) ([]string, error)
	// excuse, if set, notes what a mishap may leave behind. After a crash, it runs before the next process starts.
	excuse func(*stage, mishap, write)
}

const (
	managed  = "managedsecret"
	delivery = "secretdelivery"
	workload = "statefulsets.apps"
	db       = "~data/db"
	web      = "~data/web"

	// The Secret has only a hash of one value, which nothing but the ledger can bring back.
	twoValues = `spec:
  values: {password: {password: {}}, pin: {password: {}}}
  template: {data: {password: "{{ .password }}", pin: "{{ bcrypt .pin }}"}}
`
	oneValue = "spec:\n  values: {password: {password: {}}}\n"
)

var (
	first  = harness.Data{"password": "the-first-password"}
	second = harness.Data{"password": "the-second-password"}
)

var flows = slices.Concat(basicFlows, crashesOnly(backupFlows, accountFlows(), authorityFlows, leaseFlows, registryFlows, externalSecretFlows, pushSecretFlows, memberFlows))

// crashesOnly also switches off the dialects that a flow does not ask for, since each makes every start of the controller slower.
func crashesOnly(groups ...[]flow) []flow {
	all := slices.Concat(groups...)
	for i := range all {
		all[i].crashesOnly = true
		if !slices.Contains(all[i].flags, asOperator) {
			all[i].flags = append(slices.Clone(all[i].flags), "--compat=")
		}
	}
	return all
}

var memberFlows = []flow{{
	name: "restart a workload on a member", flags: []string{"--restart-quiet-period=200ms"},
	arrange: func(s *stage) {
		s.source(first, "")
		s.member = s.Joined("~one", "--allowed-namespaces=~data", "--create-namespaces", "--restarts")
		s.Object(delivery, db, toMember("db", ""))
		s.member.AwaitData(db, first)
		runWorkload(s.member.Harness)
	},
	act: func(s *stage) { s.source(second, "") },
	await: func(s *stage) {
		s.member.AwaitData(db, second)
		s.member.AwaitEvent(web, "Restarted")
	},
}}

var basicFlows = []flow{{
	name: "generate", creates: managed, quick: true,
	arrange: func(*stage) {},
	act:     func(s *stage) { s.Object(managed, db, twoValues+"  deletionPolicy: Delete") },
	await:   func(s *stage) { s.AwaitReady(managed, db) },
}, {
	name: "generate for secretgen", creates: "password",
	arrange: func(*stage) {},
	act:     func(s *stage) { s.Object("password", db, "") },
	await:   func(s *stage) { s.AwaitTrue("password", db, secretgen.ReconcileSucceeded) },
}, {
	name: "rotate", quick: true,
	arrange: func(s *stage) {
		s.generate(twoValues)
		s.deliver("~shop")
	},
	act: func(s *stage) { s.askToRotate(managed) },
	await: func(s *stage) {
		s.AwaitEvent(db, "Rotated")
		s.AwaitData("~shop/db", harness.DataOf(s.Secret(db)))
	},
}, {
	name:    "restore a Secret",
	arrange: func(s *stage) { s.generate(twoValues) },
	act:     func(s *stage) { s.Delete("secret", db) },
	await:   func(s *stage) { s.AwaitData(db, harness.DataOf(s.History(db)[0])) },
}, {
	name:    "restore a ledger",
	arrange: func(s *stage) { s.generate(oneValue) },
	act:     func(s *stage) { s.Delete("secret", db+".managedsecret.ledger") },
	await:   func(s *stage) { s.AwaitEvent(db, "LedgerRebuilt") },
}, {
	name:    "discard",
	arrange: func(s *stage) { s.generate(twoValues + "  deletionPolicy: Delete") },
	act:     func(s *stage) { s.Delete(managed, db) },
	await: func(s *stage) {
		s.AwaitGone("secret", db)
		s.AwaitGone("secret", db+".managedsecret.ledger")
	},
}, {
	name: "deliver", creates: delivery,
	arrange: func(s *stage) {
		s.source(first, "")
		s.Namespace("~shop", "~data")
		s.Namespace("~guest")
		s.Object("secret", "~guest/db", "  annotations: {keyward.dev/fill-from: ~data/db}\nstringData: {own: the-guests-own-value}")
		s.Namespace("~taken", "~data")
		s.Object("secret", "~taken/db", "stringData: {password: a-foreign-password}")
	},
	act: func(s *stage) { s.Object(delivery, db, to("~shop, ~guest, ~taken")) },
	await: func(s *stage) {
		s.AwaitData("~shop/db", first)
		s.AwaitData("~guest/db", harness.Data{"own": "the-guests-own-value", "password": first["password"]})
		s.AwaitNotReady(delivery, db, "Conflict", "~taken")
		s.AwaitData("~taken/db", harness.Data{"password": "a-foreign-password"})
	},
}, {
	name:    "update in four dialects",
	arrange: (*stage).shareEverywhere,
	act:     func(s *stage) { s.Patch("secret", db, "{stringData: {password: "+second["password"]+"}}") },
	await: func(s *stage) {
		for _, path := range everywhere {
			s.AwaitData(path, second)
		}
	},
}, {
	name: "attach", creates: delivery,
	arrange: func(s *stage) {
		s.Object("secret", db, "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: '{\"auths\": {}}'}")
		s.Namespace("~shop", "~data")
		s.Object("serviceaccount", "~shop/robot", "")
	},
	act: func(s *stage) {
		s.Object(delivery, db, "spec: {source: {name: db}, to: [{namespaces: {names: [~shop]}, attachTo: [robot]}]}")
	},
	await: func(s *stage) { s.AwaitReady(delivery, db) },
}, {
	name: "revoke consent", quick: true,
	arrange: func(s *stage) {
		s.source(first, "")
		s.deliver("~shop")
	},
	act: func(s *stage) {
		s.Patch("namespace", "~shop", `{metadata: {annotations: {keyward.dev/accept-from: null}}}`)
	},
	await: func(s *stage) {
		s.AwaitGone("secret", "~shop/db")
		s.AwaitNotReady(delivery, db, "NoConsent")
	},
}, {
	name: "revoke by deletion",
	arrange: func(s *stage) {
		s.source(first, "")
		s.deliver("~shop", "~mixed")
		s.Patch("secret", "~mixed/db", "{stringData: {own: another-writers-value}}")
	},
	act: func(s *stage) { s.Delete(delivery, db) },
	await: func(s *stage) {
		s.AwaitGone("secret", "~shop/db")
		s.AwaitData("~mixed/db", harness.Data{"own": "another-writers-value"})
	},
}, {
	name: "replace a copy", quick: true,
	arrange: func(s *stage) {
		s.source(first, "")
		s.Object("secret", "~data/typed", "type: example.test/typed\nstringData: {password: "+first["password"]+"}")
		s.deliver("~shop")
		s.Patch("secret", "~shop/db", "{stringData: {own: another-writers-value}}")
	},
	act: func(s *stage) {
		s.Object(delivery, db, "spec: {source: {name: typed}, to: [{namespaces: {names: [~shop]}, name: db}]}")
	},
	await: func(s *stage) { s.awaitReplaced("~shop/db") },
}, {
	name: "replace a generated Secret",
	arrange: func(s *stage) {
		s.generate(oneValue)
		s.Patch("secret", db, "{stringData: {own: another-writers-value}}")
	},
	act:   func(s *stage) { s.Object(managed, db, oneValue+"  template: {type: example.test/typed}") },
	await: func(s *stage) { s.awaitReplaced(db) },
}, {
	name: "restart a workload", flags: []string{"--restart-quiet-period=200ms"},
	arrange: (*stage).consume,
	act:     func(s *stage) { s.source(second, "") },
	await:   func(s *stage) { s.AwaitEvent(web, "Restarted") },
}, {
	name: "deliver to a member", creates: delivery,
	arrange: func(s *stage) {
		s.source(first, "")
		s.join()
	},
	act: func(s *stage) { s.Object(delivery, db, toMember("db", "")) },
	await: func(s *stage) {
		s.member.AwaitData(db, first)
		s.AwaitReady(delivery, db)
	},
}, {
	name:    "update for Karmada",
	arrange: (*stage).propagate,
	act:     func(s *stage) { s.source(second, "") },
	await:   func(s *stage) { s.member.AwaitData(db, second) },
}, {
	name: "mint", creates: delivery,
	arrange: (*stage).prepareToken,
	act:     func(s *stage) { s.Object(delivery, db, toMember("robot", "collect: {name: robot}")) },
	await:   func(s *stage) { s.AwaitReady(delivery, db, "2 of 2") },
}, {
	name: "revoke a minted token",
	arrange: func(s *stage) {
		s.prepareToken()
		s.Object(delivery, db, toMember("robot", "collect: {name: robot}"))
		s.AwaitReady(delivery, db, "2 of 2")
	},
	act: func(s *stage) { s.Delete(delivery, db) },
	await: func(s *stage) {
		s.member.AwaitGone("serviceaccount", "~data/robot")
		s.member.AwaitGone("secret", "~data/robot")
		s.AwaitGone("secret", "~data/robot-~one")
	},
},
	publish(vault), publish(aws), publish(google),
	republish(vault), republish(aws), republish(google),
	{
		name: "unpublish", vendor: vault,
		arrange: func(s *stage) { s.publish("deletionPolicy: Delete") },
		act:     func(s *stage) { s.Delete(delivery, db) },
		await: func(s *stage) {
			s.AwaitGone(delivery, db)
			s.awaitVersions()
		},
	}, {
		name: "generate at a home", vendor: vault, pulls: true,
		arrange: func(*stage) {},
		act: func(s *stage) {
			s.Object(managed, db, "spec: {values: {password: {password: {}, home: {name: remote, key: ~db}}}}")
		},
		await: func(s *stage) {
			s.AwaitReady(managed, db)
			s.awaitVersions(string(s.Secret(db).Data["password"]))
		},
	}, {
		name: "publish for Config Connector", vendor: google,
		arrange: func(s *stage) {
			s.source(first, "")
			const project = "  annotations: {cnrm.cloud.google.com/project-id: " + googleProject + "}\n"
			s.Object("secretmanagersecret", "~data/~db", project+"spec: {replication: {automatic: true}}")
			s.Object("secretmanagersecretversion", db, project+"spec: {secretRef: {name: ~db}, secretData: {valueFrom: {secretKeyRef: {name: db, key: password}}}}")
			s.awaitVersions(first["password"])
		},
		act:   func(s *stage) { s.source(second, "") },
		await: func(s *stage) { s.awaitVersions(first["password"], second["password"]) },
	},
}

func publish(v vendor) flow {
	return flow{
		name: "publish to " + string(v), vendor: v, creates: delivery, quick: v == google,
		arrange: func(s *stage) { s.source(first, "") },
		act:     func(s *stage) { s.Object(delivery, db, toStore("deletionPolicy: Delete")) },
		await: func(s *stage) {
			s.AwaitReady(delivery, db)
			s.awaitVersions(first["password"])
		},
	}
}

func republish(v vendor) flow {
	// AWS retires versions by itself.
	retention, former := "retention: {versions: 1}", retired
	if v == aws {
		retention, former = "", first["password"]
	}
	return flow{
		name: "publish a change to " + string(v), vendor: v,
		arrange: func(s *stage) { s.publish(retention) },
		act:     func(s *stage) { s.source(second, "") },
		await:   func(s *stage) { s.awaitVersions(former, second["password"]) },
	}
}

func to(namespaces string) string {
	return fmt.Sprintf("spec: {source: {name: db}, to: [{namespaces: {names: [%s]}}]}", namespaces)
}

func toMember(source, more string) string {
	return fmt.Sprintf("spec: {source: {name: %s}, to: [{clusters: {names: [~one]}, %s}]}", source, more)
}

func toStore(more string) string {
	return fmt.Sprintf("spec: {source: {name: db}, to: [{store: {name: remote, key: ~db, raw: password, %s}}]}", more)
}

func (s *stage) awaitReplaced(path string) {
	s.T.Helper()
	s.AwaitSecret(path, func(secret *corev1.Secret) bool {
		return secret.Type == "example.test/typed" && len(secret.Data["password"]) > 0 && len(secret.Data["own"]) > 0
	})
}
