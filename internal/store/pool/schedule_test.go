package pool

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheTimesOfAQuestionAreFixedAndSpread(t *testing.T) {
	start := time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)
	var inTenth [10]int
	for i := range 500 {
		q := RemoteSecret{Store: shared, Key: fmt.Sprint("key", i)}.Question("")
		first := q.nextReadAfter(start, time.Hour)
		inTenth[(first.Sub(start)-1)/(6*time.Minute)]++
		if !q.nextReadAfter(first.Add(-1), time.Hour).Equal(first) || q.nextReadAfter(first, time.Hour).Sub(first) != time.Hour {
			t.Fatalf("the times of %v are not an hour apart", q)
		}
	}
	if slices.Max(inTenth[:]) > 75 {
		t.Errorf("the tenths of the interval have %d reads", inTenth)
	}
}

func TestUsersWithManyIntervalsCostTheReadsOfTheShortest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, server := startReader(t), newServer(nearby)
		for i := range 200 {
			pull(t, r, fmt.Sprint("team", i), server.secret(shared, "db"), time.Minute+time.Duration(i)*time.Second)
		}
		time.Sleep(5 * time.Minute)
		before := server.readsOf("db")
		time.Sleep(time.Hour)
		if reads := server.readsOf("db") - before; reads != 60 {
			t.Errorf("there were %d reads in an hour", reads)
		}
	})
}

func TestWhenANewProcessFirstReads(t *testing.T) {
	const interval, day = time.Hour, 24 * time.Hour
	// Times are how long ago. prompt is the range for how many of 500 keys are read in the first minute.
	for name, test := range map[string]struct {
		held, termStart, termEnd time.Duration
		prompt                   [2]int
	}{
		"a quick restart":              {held: 30 * day, termStart: day, termEnd: time.Second, prompt: [2]int{1, 25}},
		"half an interval of downtime": {held: 30 * day, termStart: day, termEnd: interval / 2, prompt: [2]int{220, 300}},
		"a long downtime":              {held: 30 * day, termStart: 2 * day, termEnd: day, prompt: [2]int{500, 500}},
		"a crash loop":                 {held: 30 * day, termStart: 20 * time.Second, termEnd: time.Second, prompt: [2]int{500, 500}},
		"no lease, and a recent read":  {held: time.Minute, prompt: [2]int{1, 25}},
		"no lease, and an old one":     {held: interval, prompt: [2]int{500, 500}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, server, now := startReader(t), newServer(nearby), time.Now()
				r.SetLastTerm(Term{Start: now.Add(-test.termStart), End: now.Add(-test.termEnd)})
				prompt, atOnce := 0, 0
				for i := range 500 {
					request := Request{Remote: server.secret(shared, fmt.Sprint("key", i)), Interval: interval, HeldSince: now.Add(-test.held)}
					reading := r.Get(request, shopper, func() {})
					wait := reading.Again.Sub(now)
					if reading.NotDue == reading.Pending || wait > interval || !r.Get(request, shopper, func() {}).Again.Equal(reading.Again) {
						t.Fatalf("the reading is %+v", reading)
					}
					if wait < time.Minute {
						prompt++
					}
					if wait < time.Second {
						atOnce++
					}
				}
				if prompt < test.prompt[0] || prompt > test.prompt[1] || atOnce > 12 {
					t.Errorf("%d keys are read in the first minute, and %d in the first second", prompt, atOnce)
				}
			})
		})
	}
}

func TestAReadThatBeganBeforeAMomentDoesNotCountAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, server := startReader(t), newServer(distant)
		request := Request{Remote: server.secret(shared, "db"), Interval: 1000 * time.Hour}
		r.Get(request, User{Namespace: "bank"}, func() {})
		time.Sleep(distant.delay / 2)
		if got := readAnew(r, request); !got.Known || server.readsOf("db") != 2 {
			t.Errorf("it was answered after %d reads", server.readsOf("db"))
		}
	})
}
