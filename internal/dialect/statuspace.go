package dialect

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// statusFightLength is how many rewrites in a row show a fight with another controller. A person or a restore causes fewer.
	statusFightLength  = 20
	longestStatusPause = time.Minute
	// statusMemory outlasts the longest pause of another controller that paces itself as we do.
	statusMemory = 3 * longestStatusPause
	// futileMemory is how long a write that changed nothing is not repeated. The CRD may be upgraded meanwhile.
	futileMemory = time.Hour
)

// statusBackoff spaces the writes during a fight.
var statusBackoff = wait.Backoff{Duration: time.Second, Factor: 2, Cap: longestStatusPause, Steps: math.MaxInt}

var errStatusContended = errors.New("another writer keeps rewriting the status, so this write waits")

type statusDigest [sha256.Size]byte

func digestOfStatus(object runtime.Object) statusDigest {
	text, _ := json.Marshal(fieldOf(object, "Status")) // It came from JSON.
	return sha256.Sum256(text)
}

// statusPace keeps the writes of one status from becoming a loop.
type statusPace struct {
	generation int64
	written    statusDigest
	writtenAt  time.Time
	// rewrites counts our writes over what someone else had put in place of ours.
	rewrites int
	// pause is how long the next such write must wait. backoff gives the one after that.
	pause   time.Duration
	backoff wait.Backoff
}

func (p statusPace) isOverwritten(found statusDigest) bool {
	return !p.writtenAt.IsZero() && found != p.written
}

func (p statusPace) isFight() bool { return p.rewrites >= statusFightLength }

func (p statusPace) allows(now time.Time) bool { return !now.Before(p.writtenAt.Add(p.pause)) }

func (p statusPace) afterWrite(written statusDigest, overwritten bool, now time.Time) statusPace {
	p.written = written
	p.writtenAt = now
	if overwritten {
		p.rewrites++
	}
	if overwritten && p.isFight() {
		p.pause = p.backoff.Step()
	}
	return p
}

// StatusPaces has the pace of each status that was written lately.
type StatusPaces struct{ byUID, futileByUID, replacedByUID *cache.Expiring }

// NewStatusPaces returns paces that forget each object a few minutes after its last write.
func NewStatusPaces() StatusPaces {
	return StatusPaces{cache.NewExpiring(), cache.NewExpiring(), cache.NewExpiring()}
}

// of starts afresh with each generation, so that a user's change is never held back.
func (s StatusPaces) of(object metav1.Object) statusPace {
	if found, ok := s.byUID.Get(object.GetUID()); ok && found.(statusPace).generation == object.GetGeneration() {
		return found.(statusPace)
	}
	return statusPace{generation: object.GetGeneration(), backoff: statusBackoff}
}

func (s StatusPaces) set(object metav1.Object, pace statusPace) {
	s.byUID.Set(object.GetUID(), pace, statusMemory)
}

// statusWrite is a status, and the resource version over which it is written.
type statusWrite struct {
	over   string
	status statusDigest
}

// isFutile reports whether that very write has lately changed nothing.
func (s StatusPaces) isFutile(object metav1.Object, write statusWrite) bool {
	found, _ := s.futileByUID.Get(object.GetUID())
	return found == write
}

func (s StatusPaces) setFutile(object metav1.Object, write statusWrite) {
	s.futileByUID.Set(object.GetUID(), write, futileMemory)
}
