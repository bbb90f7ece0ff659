package problem

import (
	"fmt"
	"strings"
)

// List joins names for a message. Past the first most, it only counts them.
func List(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Clauses is List for items that are whole clauses, and so may have commas. It leaves out those past the first most.
func Clauses(clauses []string, most int) string {
	return strings.Join(clauses[:min(len(clauses), most)], "; ")
}
