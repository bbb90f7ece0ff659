package queue

import (
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// The metrics have the names and labels that every Kubernetes controller gives its work queues.
var (
	labels = []string{"name", "controller"}

	adds    = prometheus.NewCounterVec(prometheus.CounterOpts{Name: "workqueue_adds_total", Help: "Keys that began to wait for a turn."}, labels)
	retries = prometheus.NewCounterVec(prometheus.CounterOpts{Name: "workqueue_retries_total", Help: "Keys that were set to a timer or a back-off."}, labels)
	waits   = newHistogram("workqueue_queue_duration_seconds", "How long keys waited for their turn.")
	runs    = newHistogram("workqueue_work_duration_seconds", "How long jobs ran.")

	depth      = prometheus.NewDesc("workqueue_depth", "Keys that wait for a turn.", []string{"name", "controller", "priority"}, nil)
	unfinished = prometheus.NewDesc("workqueue_unfinished_work_seconds", "How long the running jobs have run, all together.", labels, nil)
	longest    = prometheus.NewDesc("workqueue_longest_running_processor_seconds", "How long the oldest running job has run.", labels, nil)

	// shown has the *queueMetrics of the latest queue of each name. Each term as leader has new queues.
	shown sync.Map
)

func newHistogram(name, help string) *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(10e-9, 10, 12),
		NativeHistogramBucketFactor: 1.1, NativeHistogramMaxBucketNumber: 100, NativeHistogramMinResetDuration: time.Hour,
	}, labels)
}

// Registry returns the metrics of every named queue. They need a registry of their
// own, because controller-runtime takes the same names in its registry, though it has no queue here.
func Registry() prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	registry.MustRegister(adds, retries, waits, runs, activityCollector{})
	return registry
}

// activityCollector reads the gauges off the queues at each scrape.
type activityCollector struct{}

func (activityCollector) Describe(out chan<- *prometheus.Desc) {
	out <- depth
	out <- unfinished
	out <- longest
}

func (activityCollector) Collect(out chan<- prometheus.Metric) {
	for _, value := range shown.Range {
		m := value.(*queueMetrics)
		now := m.activity()
		for priority, count := range now.waiting {
			// The label counts from Retry, so that of Routine is -1.
			out <- prometheus.MustNewConstMetric(depth, prometheus.GaugeValue, float64(count), m.name, m.name, strconv.Itoa(priority-int(Retry)))
		}
		out <- prometheus.MustNewConstMetric(unfinished, prometheus.GaugeValue, now.unfinished.Seconds(), m.name, m.name)
		out <- prometheus.MustNewConstMetric(longest, prometheus.GaugeValue, now.longest.Seconds(), m.name, m.name)
	}
}

// activity is what a queue is doing at one moment.
type activity struct {
	waiting             [Prompt + 1]int
	unfinished, longest time.Duration
}

func (q *Queue[K]) activity() activity {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := activity{waiting: q.shares.waiting}
	for t := range q.shares.running {
		now.unfinished += time.Since(t.since)
		now.longest = max(now.longest, time.Since(t.since))
	}
	return now
}

// queueMetrics measures one queue. A nil one, for a queue with no name, does nothing.
type queueMetrics struct {
	name          string
	activity      func() activity
	adds, retries prometheus.Counter
	waits, runs   prometheus.Observer
}

func newQueueMetrics(name string, activity func() activity) *queueMetrics {
	if name == "" {
		return nil
	}
	m := &queueMetrics{
		name: name, activity: activity,
		adds: adds.WithLabelValues(name, name), retries: retries.WithLabelValues(name, name),
		waits: waits.WithLabelValues(name, name), runs: runs.WithLabelValues(name, name),
	}
	shown.Store(name, m)
	return m
}

func (m *queueMetrics) added() {
	if m != nil {
		m.adds.Inc()
	}
}

func (m *queueMetrics) delayed() {
	if m != nil {
		m.retries.Inc()
	}
}

func (m *queueMetrics) started(waited time.Duration) {
	if m != nil {
		m.waits.Observe(waited.Seconds())
	}
}

func (m *queueMetrics) finished(ran time.Duration) {
	if m != nil {
		m.runs.Observe(ran.Seconds())
	}
}
