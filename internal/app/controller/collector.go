package controller

import (
	"os"
	"runtime/debug"
)

// heapGrowthPercent is how far the heap may grow between collections. The controller
// mostly waits for servers, so Go's default of doubling would spend memory to save time that it has.
const heapGrowthPercent = 50

// tuneCollector leaves an administrator's GOGC alone.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(heapGrowthPercent)
	}
}
