package native

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/job"
	"keyward.dev/keyward/internal/produce/plan"
)

// jobsServer is the same for all such accounts, so that stuck Jobs take only one server's part of their namespace's calls.
const jobsServer = "Jobs"

var errJobsAreOff = problem.Stall(problem.NotPermitted, "Keyward runs no Jobs for accounts; have an administrator start it with --account-jobs, or set the chart's accountJobs")

// jobClusterOf is nil unless an administrator allows Jobs.
func jobClusterOf(h *dialect.Host) *job.Cluster {
	if !h.AccountJobs {
		return nil
	}
	return &job.Cluster{Live: h.Views.Live, Writer: h.Client, Secrets: h.Cluster}
}

// jobAccount is valid also where Jobs are not allowed, so that a Secret which has its login is still repaired.
// It has no checks by default, because each would be a write by a settled object.
func (s valueSpec) jobAccount(spec *v1alpha1.JobAccount) (*plan.AccountSource, error) {
	timeout, err := durationOf("timeout", spec.Timeout)
	if err != nil {
		return nil, err
	}
	config := job.Account{
		Namespace: s.namespace, Owner: s.owner, CronJob: string(spec.CronJob),
		Username: spec.Username, AlternateUsername: spec.AlternateUsername, Timeout: cmp.Or(timeout, job.DefaultTimeout),
	}
	if err := config.Validate(); err != nil {
		return nil, err
	}
	return &plan.AccountSource{
		Account: config, Name: "job " + spec.Username, Server: jobsServer, IsCostly: true, CallTimeout: config.CallTimeout(),
		Connect: func(context.Context) (account.Server, error) {
			if s.issuers.jobs == nil {
				return nil, errJobsAreOff
			}
			return job.New(config, *s.issuers.jobs), nil
		},
	}, nil
}

// checkJobsAreOn warns of a settled account whose next rotation would fail.
func checkJobsAreOn(spec v1alpha1.ManagedSecretSpec, areOn bool) (warnings []*problem.Problem) {
	for _, name := range slices.Sorted(maps.Keys(spec.Values)) {
		if login := spec.Values[name].Account; !areOn && login != nil && login.Job != nil {
			warnings = append(warnings, dialect.Doubts("value "+name, errJobsAreOff)...)
		}
	}
	return warnings
}
