package postgres

import (
	"fmt"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/wire"
)

// statement is SQL, with what to tell the user if it fails.
type statement struct {
	text string
	// does completes "the admin may not".
	does string
	// grant gives the right that it needs, and release frees a role that cannot be dropped.
	grant, release string
}

func isLogin(spec account.Postgres, name string) bool {
	names := spec.Usernames()
	return slices.Contains(names[:], name)
}

func validate(spec account.Postgres, wanted account.Wanted) error {
	if err := wanted.Validate(); err != nil {
		return err
	}
	switch {
	case wanted.IsFirst && !isLogin(spec, wanted.Current.Username):
		return problem.Stall(problem.InvalidSpec, "a password can be set only for the two login roles of %s", quote(spec.Role))
	case wanted.Former != nil && wanted.Former.Username == wanted.Current.Username:
		return problem.Stall(problem.InvalidSpec, "the role %s cannot have two passwords at once", quote(wanted.Current.Username))
	case !isPrintableASCII(wanted.Current.Password):
		return problem.Stall(problem.InvalidSpec, "a PostgreSQL password can have only printable ASCII characters, because clients normalise others in different ways")
	}
	return nil
}

// checkSet refuses a Set that must not be made, or that the admin cannot make.
func (c *catalog) checkSet(wanted account.Wanted) error {
	owner, logins := c.spec.Role, c.spec.Usernames()
	if c.isReadOnly {
		return wire.ReadOnly(c.address)
	}
	if c.roles[owner] == nil {
		return wire.Failed(c.address, "it has no role %s; correct the name, or run: CREATE ROLE %[1]s NOLOGIN", quote(owner))
	}
	managed := append([]string{owner, logins[0], logins[1]}, c.retiredOthers(wanted)...)
	// The right to retire an existing login is asked for before the application begins to move.
	movesOver := wanted.IsFirst && wanted.Former != nil
	if movesOver {
		managed = append(managed, wanted.Former.Username)
	}
	if current := wanted.Current.Username; !isLogin(c.spec, current) {
		if c.roles[current] == nil {
			return wire.Failed(c.address, "it no longer has the role %s, which is the published login; rotate the value", quote(current))
		}
		if !c.roles[current].isMember {
			return problem.Retry(problem.Conflict, "the published login %s is no member of %s, so it may be someone else's and its password is left alone; correct the role", quote(current), quote(owner))
		}
		managed = append(managed, current)
	}
	if err := c.checkUnprotected(managed...); err != nil {
		return err
	}
	if movesOver {
		if err := c.checkExisting(wanted.Former.Username); err != nil {
			return err
		}
	}
	for _, name := range logins {
		if found := c.roles[name]; wanted.IsFirst && found != nil && !found.isMember {
			return problem.Retry(problem.Conflict, "the role %s exists and is no member of %s, so it is someone else's; rename one of them", quote(name), quote(owner))
		}
	}
	return c.checkRights(managed)
}

func (c *catalog) checkUnprotected(names ...string) error {
	for _, name := range names {
		if name == c.admin || name == c.spec.Admin.Username {
			return wire.Protected("the role "+quote(name), "is the admin itself")
		}
		if found := c.roles[name]; found != nil && found.isSuperuser {
			return wire.Protected("the role "+quote(name), "is a superuser or a member of one")
		}
	}
	return nil
}

// checkExisting refuses an existing application's role whose tables the two logins could not use.
func (c *catalog) checkExisting(name string) error {
	found, owner := c.roles[name], quote(c.spec.Role)
	switch {
	case found == nil:
		return wire.Failed(c.address, "it has no role %s, which was given as the existing login; correct the name", quote(name))
	case name != c.spec.Role && (!found.isMember || found.ownsObjects):
		return wire.Failed(c.address, "the existing login %s owns objects or is no member of %s, so the new logins could not use its tables; "+
			"name it as the role, or as a superuser in each of its databases, run: GRANT %[2]s TO %[1]s; ALTER ROLE %[1]s SET role = %[2]s; REASSIGN OWNED BY %[1]s TO %[2]s", quote(name), owner)
	}
	return nil
}

// checkRights names every missing right at once.
func (c *catalog) checkRights(names []string) error {
	var grants []string
	if !c.canCreateRoles {
		grants = append(grants, "ALTER ROLE "+quote(c.admin)+" CREATEROLE")
	}
	for _, name := range names {
		found := c.roles[name]
		if c.hasGrantOptions && found != nil && !found.isHeldWithAdmin && !slices.Contains(grants, c.grantAdmin(name)) {
			grants = append(grants, c.grantAdmin(name))
		}
	}
	if len(grants) > 0 {
		return wire.Denied(c.address, "manage the logins of "+quote(c.spec.Role), grants...)
	}
	return nil
}

func (c *catalog) grantAdmin(name string) string {
	return fmt.Sprintf("GRANT %s TO %s WITH ADMIN TRUE, INHERIT FALSE, SET FALSE", quote(name), quote(c.admin))
}

// retiredOthers returns the roles of an existing application that are to lose their password. A role
// that is no member of the owner is another application's, whatever an adopted Secret or a ledger says.
func (c *catalog) retiredOthers(wanted account.Wanted) (names []string) {
	for _, login := range wanted.Retired {
		isStillWanted := wanted.Current.Username == login.Username || wanted.Former != nil && wanted.Former.Username == login.Username
		if c.isMember(login.Username) && !isLogin(c.spec, login.Username) && !isStillWanted {
			names = append(names, login.Username)
		}
	}
	return names
}

// set returns the statements of a Set that has passed checkSet.
func (c *catalog) set(wanted account.Wanted) (statements []statement) {
	for _, name := range c.spec.Usernames() {
		// While an adopted login is current, a login role that is not listed has not been shown to be Keyward's.
		if !isLogin(c.spec, wanted.Current.Username) && !lists(wanted, name) {
			continue
		}
		statements = append(statements, c.ensureLogin(name, wanted.Former)...)
		switch former := wanted.Former; {
		case name == wanted.Current.Username:
			statements = append(statements, c.setPassword(wanted.Current))
		case former == nil || name != former.Username:
			statements = append(statements, c.clearPassword(name))
		case former.IsKnown() && isPrintableASCII(former.Password):
			statements = append(statements, c.setPassword(*former))
		}
	}
	// An adopted login is current until the first rotation, and again after that has been rolled back.
	if !isLogin(c.spec, wanted.Current.Username) {
		statements = append(statements, c.setPassword(wanted.Current))
	}
	for _, name := range c.retiredOthers(wanted) {
		statements = append(statements, c.clearPassword(name))
	}
	return statements
}

func lists(wanted account.Wanted, username string) bool {
	return slices.ContainsFunc(slices.Concat(wanted.Working(), wanted.Retired), func(l account.Login) bool { return l.Username == username })
}

// ensureLogin makes a login role, or mends one. It does not undo NOLOGIN, with which someone has shut the role out on purpose.
func (c *catalog) ensureLogin(name string, former *account.Login) (statements []statement) {
	owner, found := quote(c.spec.Role), c.roles[name]
	if found == nil {
		found = &role{}
		statements = append(statements, statement{text: "CREATE ROLE " + quote(name) + " LOGIN INHERIT", does: "create the role " + quote(name)})
		statements = append(statements, c.copySettings(c.spec.Role, name)...)
		if former != nil && former.Username != c.spec.Role {
			statements = append(statements, c.copySettings(former.Username, name)...)
		}
	}
	if !found.actsAsOwner {
		grant := statement{text: "GRANT " + owner + " TO " + quote(name), does: "add a member to " + owner, grant: c.grantAdmin(c.spec.Role)}
		if c.hasGrantOptions {
			grant.text += " WITH INHERIT TRUE, SET TRUE"
		}
		statements = append(statements, grant)
	}
	// With this, the owner owns whatever either login creates.
	if !slices.Contains(found.settings, setting{name: "role", value: c.spec.Role}) {
		statements = append(statements, statement{
			text:  "ALTER ROLE " + quote(name) + " SET role = " + literal(c.spec.Role),
			does:  "have " + quote(name) + " act as " + owner,
			grant: "GRANT " + owner + " TO " + quote(c.admin) + " WITH SET TRUE",
		})
	}
	if slices.ContainsFunc(found.settings, func(s setting) bool { return s.name == "role" && s.database == c.spec.Database }) {
		statements = append(statements, statement{
			text: "ALTER ROLE " + quote(name) + " IN DATABASE " + quote(c.spec.Database) + " RESET role",
			does: "have " + quote(name) + " act as " + owner,
		})
	}
	return statements
}

// listSettings hold lists of names. A literal would be taken as one name.
var listSettings = []string{"search_path", "temp_tablespaces", "local_preload_libraries", "session_preload_libraries"}

// copySettings gives a new login the settings of the role that it stands for, which PostgreSQL applies only at that role's own login.
func (c *catalog) copySettings(from, to string) (statements []statement) {
	source := c.roles[from]
	if source == nil {
		return nil
	}
	for _, s := range source.settings {
		if s.name == "role" || s.name == "session_authorization" {
			continue
		}
		alter := "ALTER ROLE " + quote(to)
		if s.database != "" {
			alter += " IN DATABASE " + quote(s.database)
		}
		text := alter + " SET " + quote(s.name) + " = " + literal(s.value)
		if slices.Contains(listSettings, s.name) {
			text = fmt.Sprintf("SELECT set_config(%s, %s, true); %s SET %s FROM CURRENT; %s", literal(s.name), literal(s.value), alter, quote(s.name), onlyCatalog)
		}
		statements = append(statements, statement{
			text:  text,
			does:  "copy the setting " + quote(s.name) + " from " + quote(from),
			grant: "GRANT SET ON PARAMETER " + quote(s.name) + " TO " + quote(c.admin),
		})
	}
	return statements
}

// setPassword also lifts VALID UNTIL, which would outlive the change and look like a wrong password.
func (c *catalog) setPassword(login account.Login) statement {
	return c.alterPassword(login.Username, literal(verifier(login))+" VALID UNTIL 'infinity'")
}

func (c *catalog) clearPassword(name string) statement { return c.alterPassword(name, "NULL") }

func (c *catalog) alterPassword(name, to string) statement {
	return statement{
		text: "ALTER ROLE " + quote(name) + " PASSWORD " + to,
		does: "change the password of " + quote(name),
		// PostgreSQL's own rights have been checked, so what remains is the one that Amazon RDS can ask for.
		grant: "GRANT rds_password TO " + quote(c.admin),
	}
}

// remove returns the statements that drop the login roles.
func (c *catalog) remove() (statements []statement, err error) {
	var names []string
	for _, name := range c.spec.Usernames() {
		if c.roles[name] != nil {
			names = append(names, name)
			statements = append(statements, statement{
				text: "DROP ROLE IF EXISTS " + quote(name), does: "drop the role " + quote(name),
				release: fmt.Sprintf("REASSIGN OWNED BY %s TO %s; DROP OWNED BY %[1]s", quote(name), quote(c.spec.Role)),
			})
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	if err := c.checkUnprotected(names...); err != nil {
		return nil, err
	}
	return statements, c.checkRights(names)
}
