package main

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// writeToPostgres logs in on a new connection, as the variables PGUSER, PGPASSWORD and so on say.
// The first pod makes the table, so a later one writes to a table of the other login.
func writeToPostgres() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, "")
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS visits (at timestamp); INSERT INTO visits VALUES (now())").ReadAll()
	return errors.Join(err, conn.Close(ctx))
}
