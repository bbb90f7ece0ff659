package stores

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/store/pool"
)

const (
	// minCheckInterval keeps a tenant from having its store checked without pause.
	minCheckInterval = 5 * time.Second
	// These are for retrySettings that leave one of their fields out.
	defaultRetries       = 3
	defaultRetryInterval = "1s"
)

// timing is how often a store is checked, and how its reads are repeated.
type timing struct {
	// checkInterval is zero for the usual one.
	checkInterval time.Duration
	retries       pool.Retries
}

func timingOf(spec api.StoreSpec, provider *providers.Provider) (result timing, _ *problem.Problem) {
	interval, err := parseInterval(spec.RefreshInterval)
	if err != nil {
		return result, problem.Stall(problem.InvalidSpec, "refreshInterval must be a number of seconds, or a duration such as 5m")
	}
	if interval > 0 {
		result.checkInterval = max(interval, minCheckInterval)
	}
	if settings := spec.RetrySettings; settings != nil && provider.UsesRetrySettings {
		pause, err := time.ParseDuration(string(cmp.Or(settings.RetryInterval, defaultRetryInterval)))
		if err != nil {
			return result, problem.Stall(problem.InvalidSpec, "retrySettings.retryInterval must be a duration such as 5s")
		}
		result.retries = pool.Retries{Count: int(ptr.Deref(settings.MaxRetries, defaultRetries)), Interval: pause}
	}
	return result, nil
}

func parseInterval(interval *intstr.IntOrString) (time.Duration, error) {
	switch {
	case interval == nil || interval.String() == "":
		return 0, nil
	case interval.IntValue() != 0 || interval.Type == intstr.Int:
		return time.Duration(interval.IntValue()) * time.Second, nil
	}
	return time.ParseDuration(interval.StrVal)
}
