package fanout

import (
	"context"
	"errors"
)

// step runs the job of each parent, and then those of its children, for `keyward plan`.
func (c *controller) step(ctx context.Context) error {
	var errs []error
	for _, name := range c.memory.parents() {
		errs = append(errs, c.run(ctx, job{parent: name}))
	}
	for _, err := range c.jobs.Step(ctx, c.run) {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
