package bench

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/client-go/rest"

	"keyward.dev/keyward/test/testbed"
)

// gauges is one scrape of the controller.
type gauges string

func (r *rig) gauges() gauges {
	r.b.Helper()
	text, err := r.controller.Metrics(r.b.Context())
	must(r.b, err)
	return gauges(text)
}

// sum adds up the series of a metric that have all of labels.
func (g gauges) sum(metric string, labels ...string) (sum float64) {
next:
	for line := range strings.Lines(string(g)) {
		if !strings.HasPrefix(line, metric+" ") && !strings.HasPrefix(line, metric+"{") {
			continue
		}
		for _, label := range labels {
			if !strings.Contains(line, label) {
				continue next
			}
		}
		value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
		sum += value
	}
	return sum
}

// calls counts all that the controller has asked of one server.
func (g gauges) calls(server *rest.Config) float64 {
	return g.sum("rest_client_requests_total", fmt.Sprintf("host=%q", strings.TrimPrefix(server.Host, "https://")))
}

func (g gauges) cpuSeconds() float64 { return g.sum("process_cpu_seconds_total") }

// cost collects what the controller spends on each unit of some work.
type cost struct{ calls, cpu []float64 }

// of runs work, which is of so many units, and waits for all that follows from it.
func (c *cost) of(r *rig, units int, work func()) {
	r.b.Helper()
	before := r.gauges()
	work()
	r.settle()
	after := r.gauges()
	c.calls = append(c.calls, (after.calls(r.Config)-before.calls(r.Config))/float64(units))
	c.cpu = append(c.cpu, (after.cpuSeconds()-before.cpuSeconds())*1000/float64(units))
}

// resident is the controller's memory as Linux counts it, in MiB, with the pages of its own program.
func (r *rig) resident() (now, peak float64) {
	r.b.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.controller.ID()))
	must(r.b, err)
	field := func(name string) float64 {
		size, err := strconv.ParseFloat(string(regexp.MustCompile(name + `:\s+(\d+) kB`).FindSubmatch(status)[1]), 64)
		must(r.b, err)
		return size * kib / mib
	}
	return field("VmRSS"), field("VmHWM")
}

var heapAlloc = regexp.MustCompile(`(?m)^# HeapAlloc = (\d+)$`)

// liveHeap is what is left after a collection, in MiB. It takes two to empty the pools.
//
// The figure is from the profile's own text, for which Go reads it straight after the collection. A scrape
// would also count the garbage of writing that profile, which grows with each call stack that was ever sampled.
func (r *rig) liveHeap() float64 {
	r.b.Helper()
	var profile string
	for range 2 {
		var err error
		profile, err = testbed.Get(r.b.Context(), "http://"+r.profiles+"/debug/pprof/heap?gc=1&debug=1")
		must(r.b, err)
	}
	size, err := strconv.ParseFloat(heapAlloc.FindStringSubmatch(profile)[1], 64)
	must(r.b, err)
	return size / mib
}
