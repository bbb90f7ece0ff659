package native

import (
	"cmp"
	"context"
	"errors"
	"time"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/mysql"
	"keyward.dev/keyward/internal/produce/account/postgres"
	"keyward.dev/keyward/internal/produce/account/redis"
	"keyward.dev/keyward/internal/produce/plan"
)

const (
	databaseCheckInterval = time.Minute
	// databaseCallTimeout has room for a change and its checks. Each connection has a shorter timeout of its own.
	databaseCallTimeout = 2 * time.Minute
)

// databaseConfig is an account of one kind of database.
type databaseConfig interface {
	account.Account
	Validate() error
}

func (s valueSpec) postgresAccount(spec *v1alpha1.PostgresAccount) (*plan.AccountSource, error) {
	return databaseAccount(s, "postgres "+string(spec.Role), spec.DatabaseConnection, postgres.New, func(endpoint account.Endpoint) account.Postgres {
		return account.Postgres{Endpoint: endpoint, Database: string(spec.Database), Role: string(spec.Role)}
	})
}

func (s valueSpec) mysqlAccount(spec *v1alpha1.MySQLAccount) (*plan.AccountSource, error) {
	return databaseAccount(s, "mysql "+string(spec.User), spec.DatabaseConnection, mysql.New, func(endpoint account.Endpoint) account.MySQL {
		return account.MySQL{Endpoint: endpoint, User: string(spec.User), Hosts: plainList(spec.Hosts), Database: string(spec.Database)}
	})
}

func (s valueSpec) redisAccount(spec *v1alpha1.RedisAccount) (*plan.AccountSource, error) {
	return databaseAccount(s, "redis "+string(spec.User), spec.DatabaseConnection, redis.New, func(endpoint account.Endpoint) account.Redis {
		return account.Redis{Endpoint: endpoint, User: string(spec.User), AllowUnsaved: spec.AllowUnsaved}
	})
}

// databaseAccount reads nothing. The admin's login and the CA are read for each call, from the object's own namespace.
func databaseAccount[Config databaseConfig](
	s valueSpec, name string, spec v1alpha1.DatabaseConnection, open func(Config) (account.Server, error), configOf func(account.Endpoint) Config,
) (*plan.AccountSource, error) {
	if spec.TLS.CA != "" && spec.TLS.CASecretRef != nil {
		return nil, errors.New("set tls.ca or tls.caSecretRef, not both")
	}
	config := configOf(s.endpointOf(spec))
	if err := config.Validate(); err != nil {
		return nil, err
	}
	login := connect.Inline{Namespace: s.namespace, Translate: func(credentials cloud.Credentials) { withCredentials(account.Endpoint{}, spec, credentials) }}
	return &plan.AccountSource{
		Account: config, Name: name, Server: string(spec.Address), Inputs: login.Inputs(),
		CheckInterval: databaseCheckInterval, CallTimeout: databaseCallTimeout,
		Connect: func(ctx context.Context) (account.Server, error) {
			credentials, err := s.issuers.Read(ctx, login)
			if err != nil {
				return nil, err
			}
			return open(configOf(withCredentials(s.endpointOf(spec), spec, credentials)))
		},
	}, nil
}

func (s valueSpec) endpointOf(spec v1alpha1.DatabaseConnection) account.Endpoint {
	return account.Endpoint{
		Address: string(spec.Address), Replicas: plainList(spec.Replicas), Network: s.issuers.TenantNetwork,
		TLS: account.TLS{Mode: account.TLSMode(spec.TLS.Mode), CA: []byte(spec.TLS.CA), ServerName: spec.TLS.ServerName},
	}
}

func withCredentials(endpoint account.Endpoint, spec v1alpha1.DatabaseConnection, credentials cloud.Credentials) account.Endpoint {
	admin := spec.Admin
	endpoint.Admin = account.Login{
		Username: string(credentials.Key(&v1alpha1.KeyRef{Name: admin.Name, Key: cmp.Or(admin.UsernameKey, plan.PartUsername)}).Reveal()),
		Password: credentials.Key(&v1alpha1.KeyRef{Name: admin.Name, Key: cmp.Or(admin.PasswordKey, plan.PartPassword)}),
	}
	if spec.TLS.CASecretRef != nil {
		endpoint.TLS.CA = credentials.Key(spec.TLS.CASecretRef).Reveal()
	}
	return endpoint
}

func plainList[Text ~string](texts []Text) (plain []string) {
	for _, text := range texts {
		plain = append(plain, string(text))
	}
	return plain
}
