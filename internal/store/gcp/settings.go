package gcp

import (
	"context"
	"maps"
	"slices"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// Settings are the store.Settings of Secret Manager.
type Settings struct {
	// Mark is kept as a label.
	Mark                store.Tag
	Labels, Annotations map[string]string
	// RemovesOthers removes any other label or annotation, except for the mark and our record.
	RemovesOthers bool
	// Topics, unless empty, are all of the secret's.
	Topics []string
	// Locations and KMSKey are given to a secret when it is created. With no locations it is replicated automatically.
	Locations []string
	KMSKey    string
}

func (s Settings) replication() *Replication {
	if len(s.Locations) == 0 {
		return &Replication{KMSKey: s.KMSKey}
	}
	replication := &Replication{}
	for _, location := range s.Locations {
		replication.Replicas = append(replication.Replicas, Replica{Location: location, KMSKey: s.KMSKey})
	}
	return replication
}

// Check returns a problem if Google would refuse the settings.
func (s Settings) Check() error {
	return SecretSpec{Replication: s.replication(), Topics: s.Topics, Labels: s.Mark.AddTo(s.Labels), Annotations: s.Annotations}.validate()
}

// Configure implements store.Settings.
func (s Settings) Configure(c store.Client) (store.Client, error) {
	plain, isOurs := c.(*Client)
	if !isOurs {
		return nil, problem.Stall(problem.InvalidStore, "the store is not Google Secret Manager, and cannot take its settings")
	}
	return &configured{plain, s}, s.Check()
}

// appliedTo returns the labels, annotations and topics that a secret is to have, and the names of those that differ.
func (s Settings) appliedTo(secret *pb.Secret) (wanted *pb.Secret, paths []string) {
	wanted = &pb.Secret{Etag: secret.Etag, Labels: store.Without(secret.Labels), Annotations: store.Without(secret.Annotations)}
	if s.RemovesOthers {
		clear(wanted.Labels)
		maps.DeleteFunc(wanted.Annotations, func(name, _ string) bool { return !slices.Contains(reservedAnnotations, name) })
	}
	maps.Copy(wanted.Labels, s.Mark.AddTo(s.Labels))
	maps.Copy(wanted.Annotations, s.Annotations)
	for _, name := range s.Topics {
		wanted.Topics = append(wanted.Topics, &pb.Topic{Name: name})
	}

	if !maps.Equal(wanted.Labels, secret.Labels) {
		paths = append(paths, "labels")
	}
	if !maps.Equal(wanted.Annotations, secret.Annotations) {
		paths = append(paths, "annotations")
	}
	if len(s.Topics) > 0 && !slices.EqualFunc(s.Topics, secret.Topics, func(name string, topic *pb.Topic) bool { return name == topic.Name }) {
		paths = append(paths, "topics")
	}
	return wanted, paths
}

// configured is a client that follows settings.
type configured struct {
	*Client
	settings Settings
}

func (c *configured) Inspect(ctx context.Context, key string) (store.State, error) {
	secret, err := c.getSecret(ctx, key)
	if err != nil {
		return store.State{}, err
	}
	state, err := c.stateOf(ctx, key, secret)
	state.Mark = c.settings.Mark.MarkIn(secret.Labels)
	if wanted, paths := c.settings.appliedTo(secret); len(paths) > 0 {
		// A later change of the record finds that the etag has moved, and looks again.
		state.Adjust = func(ctx context.Context) error {
			_, err := c.updateSecret(ctx, key, wanted, paths...)
			return err
		}
	}
	return state, err
}

func (c *configured) Create(ctx context.Context, key string, record store.Record) error {
	secret, _ := c.settings.appliedTo(&pb.Secret{Annotations: withRecord(nil, record)})
	if c.regional {
		secret.CustomerManagedEncryption = encryption(c.settings.KMSKey)
	} else {
		secret.Replication = c.settings.replication().proto()
	}
	_, err := c.createSecret(ctx, key, secret)
	return err
}
