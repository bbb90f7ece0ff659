package pods

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// mostNamed is how many pods a message names for each cause.
const mostNamed = 3

// Cause is why a pod may have a former value. It follows the names of one pod or of several, in brackets.
type Cause string

// The causes.
const (
	Variable       Cause = "started before the change"
	SubPath        Cause = "started before the change, and a subPath mount is never refreshed"
	InitContainer  Cause = "an init container read it before the change"
	File           Cause = "started before the change, and may not read the file again"
	StartedTooSoon Cause = "started before the kubelet can be relied on to have refreshed the file"
	Removed        Cause = "what it read has been removed since"
	NoTelling      Cause = "there is no telling when the content last changed"
	Starting       Cause = "starting, perhaps since before the change"
	FileOnItsWay   Cause = "the kubelet may not have refreshed the file yet"
	Draining       Cause = "draining"
)

// byGravity begins with the causes that are surest, and ends with those that pass by themselves.
var byGravity = []Cause{Variable, SubPath, InitContainer, Removed, File, StartedTooSoon, NoTelling, Starting, FileOnItsWay, Draining, ""}

func graver(a, b Cause) Cause {
	return byGravity[min(slices.Index(byGravity, a), slices.Index(byGravity, b))]
}

// PassesByItself reports whether the pod loses the former value with nobody's help.
func (c Cause) PassesByItself() bool { return c == Starting || c == FileOnItsWay || c == Draining }

// Holder is a pod that may have a former value.
type Holder struct {
	Pod   string `json:"name"`
	Cause Cause  `json:"cause"`
}

// Group is the pods of one workload that read an object.
type Group struct {
	Workload kube.Ref
	// Created is when the oldest of the pods was created.
	Created time.Time
	// Holders is empty if they all have the present content.
	Holders []Holder
}

// Split returns the group with only its draining holders, and with only the others.
func (g Group) Split() (draining, staying Group) {
	draining.Workload, staying.Workload = g.Workload, g.Workload
	for _, holder := range g.Holders {
		if holder.Cause == Draining {
			draining.Holders = append(draining.Holders, holder)
		} else {
			staying.Holders = append(staying.Holders, holder)
		}
	}
	return draining, staying
}

// Pods names the holders, with their causes.
func (g Group) Pods() string {
	var clauses []string
	for _, cause := range byGravity {
		var names []string
		for _, holder := range g.Holders {
			if holder.Cause == cause {
				names = append(names, holder.Pod)
			}
		}
		switch {
		case len(names) == 1:
			clauses = append(clauses, fmt.Sprintf("pod %s (%s)", names[0], cause))
		case len(names) > 1:
			clauses = append(clauses, fmt.Sprintf("pods %s (%s)", problem.List(names, mostNamed), cause))
		}
	}
	return strings.Join(clauses, " and ")
}

// Describe names the holders, and says what to do about them. It follows the workload's name in a sentence.
func (g Group) Describe() string {
	if g.Workload.Kind == workload.Pod {
		return fmt.Sprintf("may have the former value (%s), so %s", g.Holders[0].Cause, g.remedy())
	}
	return fmt.Sprintf("may have the former value in %s, so %s", g.Pods(), g.remedy())
}

func (g Group) remedy() string {
	_, isRestartable := workload.Resources[g.Workload.Kind]
	switch {
	case !slices.ContainsFunc(g.Holders, func(holder Holder) bool { return !holder.Cause.PassesByItself() }):
		return "wait"
	case g.Workload.Kind == workload.Pod:
		return "delete or re-create it"
	case g.Workload.Kind == workload.Job:
		return "let it finish or delete it"
	case isRestartable:
		return "restart it"
	}
	return "delete its pods"
}
