// Package metrics names what Keyward exposes to Prometheus. Only members are named
// in labels, so the number of series does not grow with the number of objects.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// The kinds of destination.
const (
	Namespace = "namespace"
	Member    = "member"
	Store     = "store"
)

// What is counted as it happens.
var (
	Delivery = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "keyward_delivery_seconds", Help: "Time from seeing a source change to having written a copy.",
		Buckets: []float64{0.01, 0.05, 0.25, 1, 5, 30, 120, 600, 3600},
	}, []string{"destination"})
	Repairs = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "keyward_repairs_total", Help: "Generated Secrets, copies and logins that were put right after an edit or a deletion.",
	}, []string{"of"})
	Restarts   = prometheus.NewCounter(prometheus.CounterOpts{Name: "keyward_restarts_total", Help: "Rollouts that were begun."})
	StoreCalls = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "keyward_store_calls_total", Help: "HTTP calls to secret managers and their logins.",
	}, []string{"vendor", "result"})
)

// Counters returns the collectors above. The series that alerts compare against exist from the start.
func Counters() []prometheus.Collector {
	for _, destination := range []string{Namespace, Member, Store} {
		Delivery.WithLabelValues(destination)
	}
	Repairs.WithLabelValues("secret")
	Repairs.WithLabelValues("copy")
	Repairs.WithLabelValues("login")
	return []prometheus.Collector{Delivery, Repairs, Restarts, StoreCalls}
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// What is read off the engines at each scrape.
var (
	Leader         = gauge("keyward_leader", "1 on the replica that is at work.")
	WatchesFailing = gauge("keyward_watches_failing", "Watches of this cluster whose last attempt failed.")
	KindsMissing   = gauge("keyward_kinds_missing", "Parts of the enabled dialects that wait for a CRD.")

	Targets  = gauge("keyward_targets", "Copies that are wanted or chosen.", "dialect", "destination", "state")
	Secrets  = gauge("keyward_secrets", "Secrets that are generated or templated.", "dialect", "state")
	Oldest   = gauge("keyward_value_oldest_timestamp_seconds", "When the value that has gone longest without rotation was made.", "dialect")
	Overdue  = gauge("keyward_rotations_overdue", "Values whose rotation or renewal is due and has not happened.", "dialect")
	Expiry   = gauge("keyward_certificate_expiry_timestamp_seconds", "When the first certificate expires.", "dialect")
	Expiring = gauge("keyward_certificates_expiring", "Certificates in the last sixth of their life, with no renewal ahead.", "dialect")

	Accounts        = gauge("keyward_accounts", "Accounts that have a published login.", "phase")
	AccountsFailing = gauge("keyward_accounts_failing", "Accounts whose last change or check has failed.")

	Backups          = gauge("keyward_backups", "Objects whose values the backup store keeps.", "state")
	BackupStoreUp    = gauge("keyward_backup_store_up", "1 if the backup store can be used.")
	ClusterNameInUse = gauge("keyward_cluster_name_in_use", "1 if another live cluster has the same --cluster-name.")

	MemberUp  = gauge("keyward_member_up", "1 if the member can be used.", "member")
	Workloads = gauge("keyward_workloads", "Workloads that have opted in to restarts.", "state")
)

// Scrape is the gauges of one scrape.
type Scrape map[series]float64

type series struct {
	gauge  *prometheus.Desc
	labels [3]string
	count  int
}

func seriesOf(gauge *prometheus.Desc, labels []string) series {
	s := series{gauge: gauge}
	s.count = copy(s.labels[:], labels)
	return s
}

// Add raises a gauge.
func (s Scrape) Add(gauge *prometheus.Desc, amount int, labels ...string) {
	s[seriesOf(gauge, labels)] += float64(amount)
}

// Count raises a gauge by one if counts is true. Otherwise it only makes sure that the series exists.
func (s Scrape) Count(gauge *prometheus.Desc, counts bool, labels ...string) {
	amount := 0
	if counts {
		amount = 1
	}
	s.Add(gauge, amount, labels...)
}

// Earliest lowers a gauge to a time.
func (s Scrape) Earliest(gauge *prometheus.Desc, t time.Time, labels ...string) {
	key, seconds := seriesOf(gauge, labels), float64(t.Unix())
	if last, set := s[key]; !t.IsZero() && (!set || seconds < last) {
		s[key] = seconds
	}
}

// Gauges is a collector that reads its gauges at each scrape.
type Gauges func(Scrape)

// Describe says nothing, as the series vary.
func (Gauges) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (take Gauges) Collect(out chan<- prometheus.Metric) {
	scrape := Scrape{}
	take(scrape)
	for s, value := range scrape {
		out <- prometheus.MustNewConstMetric(s.gauge, prometheus.GaugeValue, value, s.labels[:s.count]...)
	}
}
