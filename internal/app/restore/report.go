package restore

import (
	"slices"
	"time"

	"keyward.dev/keyward/internal/app/backup"
)

// Action is what a restore does about one entry of the file.
type Action string

// The actions. The first three write, and the last three leave something for the user to do.
const (
	Create    Action = "create"
	Update    Action = "update"
	Replace   Action = "replace"
	Unchanged Action = "unchanged"
	Keep      Action = "keep"

	Regenerated Action = "regenerated"
	Blocked     Action = "blocked"
	Failed      Action = "failed"
)

// Actions lists them all, in the order in which they are counted.
var Actions = []Action{Create, Update, Replace, Unchanged, Keep, Regenerated, Blocked, Failed}

// IsOpen reports whether the entry has yet to be restored.
func (a Action) IsOpen() bool { return slices.Contains([]Action{Regenerated, Blocked, Failed}, a) }

// Item is the outcome for one entry. It holds names, and no value.
type Item struct {
	Kind backup.Kind `json:"kind"`
	// Namespace and Name are those of the ledger, of the record's PushSecret, or of the digest key.
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Action    Action   `json:"action"`
	Values    []string `json:"values,omitempty"`
	Detail    string   `json:"detail,omitempty"`
}

// Report says what a restore did, or would do.
type Report struct {
	// Created is when the backup was made.
	Created time.Time `json:"created"`
	DryRun  bool      `json:"dryRun"`
	Items   []Item    `json:"items"`
	// Notes says what else the user must know or do.
	Notes []string `json:"notes,omitempty"`
}

// Count returns how many items have an action.
func (r *Report) Count(action Action) (count int) {
	for _, item := range r.Items {
		if item.Action == action {
			count++
		}
	}
	return count
}
