package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A claim, kept in the record as "claim.<expiry>.<nonce>", lets one caller write
// the first version where Append has no compare-and-set. It is not enough to let all
// write and the lowest number win. A loser's value would be current until it had restored
// the winner's, and a reader could not tell that from a rotation.
const (
	claimPrefix = "claim."
	claimLasts  = 3 * Timeout
)

var errClaimed = errors.New("another caller is writing the first version")

// claim returns seen with our claim in it, or errClaimed.
func claim(ctx context.Context, c Writer, key string, seen State) (State, error) {
	now := time.Now()
	if claimHolds(seen.Record.Versions, now) {
		return State{}, errClaimed
	}
	claimed := seen
	claimed.Record.Versions = fmt.Sprintf("%s%d.%s", claimPrefix, now.Add(claimLasts).Unix(), rand.Text())
	err := c.SetRecord(ctx, key, seen, claimed.Record)
	if err != nil && !errors.Is(err, ErrChanged) {
		// Only the reply may have been lost.
		release(ctx, c, key, claimed)
	}
	return claimed, err
}

func claimHolds(versions string, now time.Time) bool {
	rest, ok := strings.CutPrefix(versions, claimPrefix)
	text, _, _ := strings.Cut(rest, ".")
	expiry, err := strconv.ParseInt(text, 10, 64)
	left := time.Unix(expiry, 0).Sub(now)
	// The upper bound keeps a writer with a wrong clock from blocking the key.
	return ok && err == nil && left > 0 && left < 10*claimLasts
}

// release removes our claim, so that the next caller need not wait for it to expire.
func release(ctx context.Context, c Writer, key string, claimed State) {
	if state, err := c.Inspect(ctx, key); err == nil && state.Record == claimed.Record {
		_ = c.SetRecord(ctx, key, state, Record{Owner: state.Record.Owner})
	}
}

// appendInTime gives up long before the claim expires, so that no two callers write at once.
func appendInTime(ctx context.Context, c Writer, key string, seen State, payload Payload) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return c.Append(ctx, key, seen, payload)
}
