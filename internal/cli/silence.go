package cli

import (
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// SilenceLibraries keeps the logs of Kubernetes' libraries out of a command's output. klog's logger must
// not be set while a client is at work, so a command calls this before it makes one, and later calls do nothing.
var SilenceLibraries = sync.OnceFunc(func() {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
})
