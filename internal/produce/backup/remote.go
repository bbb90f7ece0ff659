package backup

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/client-go/util/flowcontrol"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

// recordOwner is in the tags of each remote secret, so that nothing else of Keyward's takes it for free.
const recordOwner = "keyward-backup"

// payloadSizes are tried from the largest down. Vault accepts more than the first, but some of its storage does not.
var payloadSizes = []int{256 << 10, 64 << 10, 25 << 10, 8 << 10, 4 << 10}

// pacer keeps all calls within the vendor's rate limits.
type pacer struct {
	rates         store.Rates
	reads, writes flowcontrol.RateLimiter
}

func newPacer(rates store.Rates) *pacer {
	bucket := func(rate float32) flowcontrol.RateLimiter {
		return flowcontrol.NewTokenBucketRateLimiter(rate, max(int(rate), 1))
	}
	return &pacer{rates, bucket(rates.Reads), bucket(rates.Writes)}
}

// remote reads and writes single records in the backup store.
type remote struct {
	client store.Writer
	prefix string
	pacer  *pacer
}

// read returns the version that it has decoded into body. An empty version asks for the current one.
func (r remote) read(ctx context.Context, name, version string, body any) (string, error) {
	if err := r.pacer.reads.Wait(ctx); err != nil {
		return "", err
	}
	found, err := r.client.Read(ctx, r.prefix+name, version)
	if errors.Is(err, store.ErrUnreadable) {
		return "", r.unusable(name, errors.New("it is disabled, or awaits deletion"))
	}
	if err != nil {
		return "", err
	}
	if err := decodeRecord(found.Payload.Bytes, body); err != nil {
		return "", r.unusable(name, err)
	}
	return found.ID, nil
}

// unusable is the problem of a record that is there, and must not be taken for absent.
func (r remote) unusable(name string, cause error) error {
	if errors.Is(cause, errLaterFormat) {
		return problem.Stall(problem.LaterFormat, "the backup %q cannot be used: %v; run that release again", r.prefix+name, cause)
	}
	return problem.Stall(problem.InvalidSource, "the backup %q cannot be used: %v; bring back a good version of it, or delete it for good to do without its values", r.prefix+name, cause)
}

// replace adds a version, and fails with store.ErrChanged unless former is still the current one. former is empty for a new record.
func (r remote) replace(ctx context.Context, name, former string, body any) (string, error) {
	return r.write(ctx, name, body, func(state store.State) bool { return state.Current == former })
}

// overwrite adds a version, whatever is there.
func (r remote) overwrite(ctx context.Context, name string, body any) (string, error) {
	return r.write(ctx, name, body, func(store.State) bool { return true })
}

func (r remote) write(ctx context.Context, name string, body any, isExpected func(store.State) bool) (string, error) {
	text, err := encodeRecord(body)
	if err != nil {
		return "", err
	}
	if err := r.pacer.writes.Wait(ctx); err != nil {
		return "", err
	}
	key := r.prefix + name
	state, err := store.Prepare(ctx, r.client, key, recordOwner)
	if err != nil {
		return "", err
	}
	if !isExpected(state) {
		return "", store.Changed(fmt.Sprintf("writing %q", key))
	}
	return r.client.Append(ctx, key, state, store.Payload{Bytes: text})
}

// payloadLimit is the size of the largest record that the vendor takes.
func (r remote) payloadLimit(name string) (size int, err error) {
	for _, size = range payloadSizes {
		err = r.client.Accepts(r.prefix+name, &store.Payload{Bytes: sensitive.FromString(strings.Repeat("x", size))})
		if !problem.Is(err, problem.TooLarge) {
			break
		}
	}
	return size, err
}

// destroyBefore destroys all versions before that one, the newest first, where the vendor can.
func (r remote) destroyBefore(ctx context.Context, name, version string) error {
	number, _ := strconv.Atoi(version) // A vendor that can destroy versions also numbers them.
	for former := number - 1; former > 0; former-- {
		if err := r.destroy(ctx, name, former); err != nil {
			return err
		}
	}
	return nil
}

// trim destroys the version that lies age writes back, because Google bills each one that it keeps.
// A failure loses nothing, and a purge does not depend on it.
func (r remote) trim(ctx context.Context, name, version string, age int) {
	if number, _ := strconv.Atoi(version); number > age {
		_ = r.destroy(ctx, name, number-age)
	}
}

func (r remote) destroy(ctx context.Context, name string, number int) error {
	retirer, canDestroy := r.client.(store.Retirer)
	if !canDestroy {
		return nil
	}
	if err := r.pacer.writes.Wait(ctx); err != nil {
		return err
	}
	err := retirer.Retire(ctx, r.prefix+name, strconv.Itoa(number), true)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
