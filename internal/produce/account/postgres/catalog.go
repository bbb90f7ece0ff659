package postgres

import (
	"context"
	"fmt"
	"strings"

	"keyward.dev/keyward/internal/produce/account"
)

// catalog is what the server says of an account's roles.
type catalog struct {
	spec    account.Postgres
	address string

	admin          string
	canCreateRoles bool
	// hasGrantOptions is true from PostgreSQL 16, where an admin changes only roles that it holds with ADMIN.
	hasGrantOptions bool
	isReadOnly      bool

	// roles lacks those that do not exist.
	roles map[string]*role
}

// isMember is true of the owner and of its members, and false of a role that does not exist.
func (c *catalog) isMember(name string) bool { return c.roles[name] != nil && c.roles[name].isMember }

type role struct {
	// isSuperuser is also true if it can become one.
	isSuperuser bool
	// isMember is true of the owner and of its members, and actsAsOwner if it also has all the owner's rights.
	isMember, actsAsOwner bool
	isHeldWithAdmin       bool
	ownsObjects           bool
	settings              []setting
}

// setting is one that ALTER ROLE ... SET has made. Its database is empty if it holds for all.
type setting struct{ database, name, value string }

const readAdmin = `SELECT rolname, rolcreaterole OR rolsuper, current_setting('server_version_num')::int >= 160000, current_setting('transaction_read_only')::bool
FROM pg_roles WHERE rolname = current_user`

const readRoles = `SELECT r.rolname,
  EXISTS (SELECT FROM pg_roles s WHERE s.rolsuper AND pg_has_role(r.oid, s.oid, 'MEMBER')),
  pg_has_role(r.oid, o.oid, 'MEMBER'),
  pg_has_role(r.oid, o.oid, 'USAGE') AND pg_has_role(r.oid, o.oid, '%s'),
  pg_has_role(r.oid, 'MEMBER WITH ADMIN OPTION'),
  EXISTS (SELECT FROM pg_shdepend d WHERE d.refclassid = 'pg_authid'::regclass AND d.refobjid = r.oid AND d.deptype = 'o')
FROM pg_roles r LEFT JOIN pg_roles o ON o.rolname = %s WHERE r.rolname IN (%s)`

const readSettings = `SELECT r.rolname, d.datname, unnest(s.setconfig)
FROM pg_db_role_setting s JOIN pg_roles r ON r.oid = s.setrole LEFT JOIN pg_database d ON d.oid = s.setdatabase WHERE r.rolname IN (%s)`

// readCatalog reads the owner, its two login roles, and the roles of those other logins.
func (s *session) readCatalog(ctx context.Context, spec account.Postgres, others []account.Login) (*catalog, error) {
	admin, err := s.row(ctx, 4, readAdmin)
	if err != nil {
		return nil, err
	}
	c := &catalog{
		spec: spec, address: s.address, roles: map[string]*role{},
		admin: admin[0], canCreateRoles: admin[1] == "t", hasGrantOptions: admin[2] == "t", isReadOnly: admin[3] == "t",
	}
	names := []string{literal(spec.Role), literal(spec.Usernames()[0]), literal(spec.Usernames()[1])}
	for _, login := range others {
		names = append(names, literal(login.Username))
	}
	maySetRole := "MEMBER"
	if c.hasGrantOptions {
		maySetRole = "SET"
	}
	roles, err := s.rows(ctx, 6, fmt.Sprintf(readRoles, maySetRole, names[0], strings.Join(names, ", ")))
	if err != nil {
		return nil, err
	}
	for _, row := range roles {
		c.roles[row[0]] = &role{isSuperuser: row[1] == "t", isMember: row[2] == "t", actsAsOwner: row[3] == "t", isHeldWithAdmin: row[4] == "t", ownsObjects: row[5] == "t"}
	}
	settings, err := s.rows(ctx, 3, fmt.Sprintf(readSettings, strings.Join(names, ", ")))
	if err != nil {
		return nil, err
	}
	for _, row := range settings {
		if found := c.roles[row[0]]; found != nil {
			name, value, _ := strings.Cut(row[2], "=")
			found.settings = append(found.settings, setting{row[1], name, value})
		}
	}
	return c, nil
}
