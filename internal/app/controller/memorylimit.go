package controller

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/go-logr/logr"
)

// memoryLimitRefresh is how often the container's limit is read again, because a pod can be resized while it runs.
const memoryLimitRefresh = time.Minute

// followMemoryLimit keeps Go's soft memory limit at nine tenths of the container's until ctx ends, so that
// garbage is collected before the kernel kills the process. The library leaves an administrator's GOMEMLIMIT alone.
func followMemoryLimit(ctx context.Context, log logr.Logger, containerLimit memlimit.Provider) {
	limit, err := memlimit.Set(memlimit.WithProvider(containerLimit), memlimit.WithRefreshInterval(ctx, memoryLimitRefresh))
	switch {
	case err != nil && !hasNoCgroup(err):
		log.Error(err, "Could not follow the container's memory limit; set GOMEMLIMIT instead")
	case limit == math.MaxInt64:
		log.Info("Running with no memory limit")
	default:
		log.Info("Running with a soft memory limit", "bytes", limit)
	}
}

func hasNoCgroup(err error) bool {
	return errors.Is(err, memlimit.ErrNoCgroup) || errors.Is(err, memlimit.ErrCgroupsNotSupported) || errors.Is(err, fs.ErrNotExist)
}
