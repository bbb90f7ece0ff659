package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"keyward.dev/keyward/internal/base/problem"
)

// retain retires the versions that are due, and brings the record up to date.
func (p Publication) retain(ctx context.Context, c Writer, published Published, ours history) error {
	retirer, canRetire := c.(Retirer)
	if !canRetire {
		if p.Keep > 0 {
			return problem.Stall(problem.InvalidSpec, "this store cannot disable or destroy single versions of %q; remove the retention setting", p.Key)
		}
		return nil
	}
	current := number(published.Version)
	if published.Added {
		ours.add(current)
	}

	changed := published.Added
	var failure error
	for _, n := range ours.surplus(current, p.Keep) {
		if err := retirer.Retire(ctx, p.Key, strconv.Itoa(n), p.Destroy); err != nil && !errors.Is(err, ErrNotFound) {
			failure = err
			break
		}
		ours.written = ours.written[1:]
		changed = true
	}
	if changed {
		failure = cmp.Or(failure, untilSteady(p.Key, func() error {
			state, err := c.Inspect(ctx, p.Key)
			if err != nil || state.Record.Owner != p.Owner {
				return err
			}
			if err := state.checkReadable(p.Key); err != nil {
				return err
			}
			return p.record(ctx, c, state, ours)
		}))
	}
	// Without retention a failure does not matter yet, because the list is used only once retention is turned on.
	if failure == nil || p.Keep <= 0 {
		return nil
	}
	if _, isProblem := errors.AsType[*problem.Problem](failure); !isProblem {
		failure = problem.Retry(problem.StoreError, "%v", failure)
	}
	return fmt.Errorf("the value is published, but retention failed: %w", failure)
}

func (p Publication) record(ctx context.Context, c Writer, seen State, ours history) error {
	record := Record{Owner: p.Owner, Versions: ours.String()}
	if record == seen.Record {
		return nil
	}
	return c.SetRecord(ctx, p.Key, seen, record)
}
