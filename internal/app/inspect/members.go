package inspect

import (
	"context"
	"slices"

	"keyward.dev/keyward/internal/member"
)

// Members connects to the members of every dialect, with their credentials if the caller may read those.
// It returns the connections by name, and says which members are missing from them.
func (v *Inventory) Members(ctx context.Context) (connections map[string]*member.Connection, unseen []string, _ error) {
	before := v.Unseen()
	for _, d := range v.Dialects {
		if err := v.connect(ctx, d.Name); err != nil {
			return nil, nil, err
		}
	}
	connections = map[string]*member.Connection{}
	for name, connection := range v.connections.Range {
		connections[name.(string)] = connection.(*member.Connection)
	}
	return connections, slices.DeleteFunc(v.Unseen(), func(line string) bool { return slices.Contains(before, line) }), nil
}
