package testbed

import (
	"context"
	"fmt"

	"github.com/hashicorp/vault/api"
)

// Client is the root token's.
func (v *Vault) Client() (*api.Client, error) {
	client, err := api.NewClient(&api.Config{Address: v.Address})
	if err != nil {
		return nil, err
	}
	client.SetToken(v.Token)
	return client, nil
}

// Write makes one call as root, and returns the answer, which may be nil.
func (v *Vault) Write(ctx context.Context, path string, fields map[string]any) (*api.Secret, error) {
	client, err := v.Client()
	if err != nil {
		return nil, err
	}
	return client.Logical().WriteWithContext(ctx, path, fields)
}

// MountDatabase mounts the database engine at "database", and connects it to a server.
func (v *Vault) MountDatabase(ctx context.Context, server *Postgres) error {
	if _, err := v.Write(ctx, "sys/mounts/database", map[string]any{"type": "database"}); err != nil {
		return err
	}
	_, err := v.Write(ctx, "database/config/postgres", map[string]any{
		"plugin_name": "postgresql-database-plugin", "allowed_roles": "*", "username": "postgres", "password": server.Password,
		"connection_url": fmt.Sprintf("postgres://{{username}}:{{password}}@%s/postgres?sslmode=disable", server.Address),
	})
	return err
}

// SetDatabaseRole has database/creds/NAME issue logins. The database itself refuses one whose lease has not been renewed.
func (v *Vault) SetDatabaseRole(ctx context.Context, name, ttl, maxTTL string) error {
	_, err := v.Write(ctx, "database/roles/"+name, map[string]any{
		"db_name": "postgres", "default_ttl": ttl, "max_ttl": maxTTL,
		"creation_statements": `CREATE ROLE "{{name}}" LOGIN PASSWORD '{{password}}' VALID UNTIL '{{expiration}}'`,
	})
	return err
}
