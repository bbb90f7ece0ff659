package bench

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/app/find"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// BenchmarkFind searches Secrets of 2 KiB, among which are some of nearly 1 MiB and a Helm release that unpacks to
// 40 MiB. The large ones are next to each other, so that a page of them alone is over the target once it is decoded.
func BenchmarkFind(b *testing.B) {
	const teams, leaked = 10, "a-value-that-has-leaked"
	count, large := sized(10000, 120), sized(100, 1)
	b.ReportMetric(0, "ns/op") // it would be mostly set-up
	s := newSite(b, testbed.Options{})
	s.teams(teams)

	var release bytes.Buffer
	writer := gzip.NewWriter(&release)
	_, err := writer.Write(append(bytes.Repeat([]byte(`key: \"value\"\n`), sized(40*mib, kib)/16), leaked...))
	must(b, err)
	must(b, writer.Close())
	s.admin.each(b, count, func(ctx context.Context, c client.Client, i int) error {
		switch name := fmt.Sprint("secret-", i); {
		case i < large:
			return c.Create(ctx, secret(team(0), "large-"+name, random(1000*kib), nil))
		case i == large:
			return c.Create(ctx, secret(team(1), name, base64.StdEncoding.AppendEncode(nil, release.Bytes()), nil))
		case i == count-1:
			return c.Create(ctx, secret(team(teams-1), name, []byte("db://user:"+leaked+"@db"), nil))
		default:
			text := base64.StdEncoding.EncodeToString(random(1536))
			return c.Create(ctx, secret(team(i%teams), name, []byte(text), map[string]string{corev1.LastAppliedConfigAnnotation: text}))
		}
	})

	cmd := exec.CommandContext(b.Context(), harness.Build(b, "./cmd/keyward"), "find", "-A", "-o", "json", "--kubeconfig", s.Kubeconfig)
	var output, progress bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(leaked), &output, &progress
	start := time.Now()
	must(b, cmd.Start())
	peak := peakUntilExit(cmd.Process.Pid)
	if err := cmd.Wait(); err != nil {
		b.Fatalf("%v\n%s%s", err, &output, &progress)
	}
	b.ReportMetric(time.Since(start).Seconds(), "seconds")
	b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-seconds")
	var report find.Report
	must(b, json.Unmarshal(output.Bytes(), &report))
	bound(b, float64(len(report.Places)), "places", 2, 2)
	bound(b, float64(report.Searched), "objects", float64(count), float64(count+100))
	bound(b, float64(strings.Count(progress.String(), "Searched")), "progress-lines", float64(count/1200), float64(count/1000))
	target(b, peak, "peak-MiB", 150)
}

// peakUntilExit follows the kernel's high-water mark of a process's memory, in MiB. The figure
// that Linux gives after the exit is of no use, because it starts from the size of the parent.
func peakUntilExit(pid int) (peak float64) {
	mark := regexp.MustCompile(`VmHWM:\s+(\d+) kB`)
	for ; ; time.Sleep(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // A process that has ended has no mark.
		found := mark.FindSubmatch(status)
		if found == nil {
			return peak
		}
		size, _ := strconv.ParseFloat(string(found[1]), 64) // It has only digits.
		peak = size * kib / mib
	}
}
