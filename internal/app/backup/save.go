package backup

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/app/controller"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/version"
	"keyward.dev/keyward/internal/dialect/externalsecrets/pushsecret"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/account/job"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/rollout"
)

// Options says what to back up.
type Options struct {
	Recipients []age.Recipient
	// Namespace, unless empty, limits the backup to the ledgers there. Nothing outside it is then read.
	Namespace       string
	SystemNamespace string
	// SkipDamaged leaves out a ledger or record that cannot be decoded, in place of failing.
	SkipDamaged bool
	Now         time.Time
	// Progress is told how many ledgers have been saved.
	Progress func(ledgers int)
}

// Summary says what a backup holds.
type Summary struct {
	Ledgers     int        `json:"ledgers"`
	Namespaces  int        `json:"namespaces"`
	PushRecords int        `json:"pushRecords"`
	DigestKey   bool       `json:"digestKey"`
	Omitted     []Omission `json:"omitted,omitempty"`
	Warnings    []string   `json:"warnings,omitempty"`
}

// saver is the state of one call of Save.
type saver struct {
	Options
	cluster    client.Reader
	out        *writer
	summary    Summary
	namespaces sets.Set[string]
	// unsaved has the marks of the Secrets whose ledgers have yet to be seen.
	unsaved map[kube.Ref]*owned.Mark
}

// Save writes an encrypted backup to out. After an error, what it has written cannot be restored.
func Save(ctx context.Context, cluster client.Reader, out io.Writer, options Options) (Summary, error) {
	s := &saver{Options: options, cluster: cluster, namespaces: sets.New[string]()}
	header, err := s.header(ctx)
	if err != nil {
		return Summary{}, err
	}
	// A ledger is written before its Secret. So if the Secrets are read first, no ledger is behind by mere timing.
	if s.unsaved, err = Published(ctx, cluster, s.Namespace); err != nil {
		return Summary{}, err
	}
	if s.out, err = newWriter(out, s.Recipients, header); err != nil {
		return Summary{}, err
	}
	if err := EachLedger(ctx, cluster, s.Namespace, s.saveSecret); err != nil {
		return Summary{}, err
	}
	if err := s.saveDigestKey(ctx); err != nil {
		return Summary{}, err
	}
	if err := s.checkOmissions(); err != nil {
		return Summary{}, err
	}
	for _, mark := range s.unsaved {
		if len(mark.Values) > 0 {
			s.warn("Secret %s has generated values that are in no ledger, so they are not in the backup", mark.On)
		}
	}
	slices.Sort(s.summary.Warnings)
	s.summary.Namespaces = s.namespaces.Len()
	return s.summary, s.out.finish()
}

func (s *saver) header(ctx context.Context) (header Header, err error) {
	header = Header{Created: s.Now.UTC().Truncate(time.Second), Release: version.Current().Version, Namespace: s.Namespace}
	if s.Namespace != "" {
		return header, nil
	}
	if header.ClusterID, header.HubID, err = Identity(ctx, s.cluster, s.SystemNamespace); err != nil {
		return Header{}, err
	}
	settings, err := kube.Find[corev1.ConfigMap](ctx, s.cluster, s.SystemNamespace, controller.SettingsName)
	if settings == nil {
		s.warn("no controller has run in namespace %s; if Keyward's own records are elsewhere, set --system-namespace", s.SystemNamespace)
	}
	return header, err
}

func (s *saver) warn(format string, args ...any) {
	s.summary.Warnings = append(s.summary.Warnings, fmt.Sprintf(format, args...))
}

func (s *saver) saveSecret(secret *corev1.Secret) error {
	namespace, name, isRecord := pushsecret.RecordOwner(secret)
	switch {
	case ledgerName.MatchString(secret.Name):
		return s.saveLedger(secret)
	case isRecord && secret.Namespace == s.SystemNamespace:
		e := entry{Kind: KindPushRecord, Namespace: namespace, Name: name, Data: secret.Data}
		if err := new(File).add(e); err != nil {
			return s.omit(secret, err)
		}
		s.summary.PushRecords++
		return s.out.write(e)
	case secret.Labels[job.Label] != "":
		return nil // It lasts only while a Job runs, and a ledger has its passwords.
	}
	s.warn("Secret %s/%s has the type of a ledger and a name under which Keyward reads none, so it is not in the backup", secret.Namespace, secret.Name)
	return nil
}

func (s *saver) saveLedger(secret *corev1.Secret) error {
	ref := kube.SecretRef(secret.Namespace, secret.Name)
	published := s.unsaved[ref]
	delete(s.unsaved, ref)

	e := entry{Kind: KindLedger, Namespace: secret.Namespace, Name: secret.Name, Data: secret.Data, MovedTo: secret.Annotations[ledger.MovedToAnnotation]}
	if mark := ownMark(ref, secret.Annotations[string(owned.Produced)]); mark != nil {
		// Encoding can make a mark longer. One that is then too long is left out, and the controller writes another.
		if text, err := mark.Encode(ref); err == nil {
			e.Mark = []byte(text)
		}
	}
	// A restore refuses a whole file for one bad entry, so each one passes the same checks here.
	var verified File
	if err := verified.add(e); err != nil {
		return s.omit(secret, err)
	}
	if content := verified.Ledgers[0].Content; published != nil && published.Ledger == content.ID && published.Edition > content.Edition {
		s.warn("Secret %s is newer than its ledger, so the backup lacks its last change; back up again while the controller runs", published.On)
	}
	s.namespaces.Insert(secret.Namespace)
	s.summary.Ledgers++
	s.Progress(s.summary.Ledgers)
	return s.out.write(e)
}

func (s *saver) saveDigestKey(ctx context.Context) error {
	if s.Namespace != "" {
		return nil
	}
	secret, err := kube.Find[corev1.Secret](ctx, s.cluster, s.SystemNamespace, rollout.KeySecret)
	if err != nil {
		return fmt.Errorf("reading the digest key: %w", err)
	}
	if secret == nil {
		return nil
	}
	e := entry{Kind: KindDigestKey, Data: map[string][]byte{DigestKeyField: secret.Data[DigestKeyField]}}
	if err := new(File).add(e); err != nil {
		return s.omit(secret, err)
	}
	s.summary.DigestKey = true
	return s.out.write(e)
}

// omit names a Secret in the file in place of its content, so that a restore can say what is missing.
func (s *saver) omit(secret *corev1.Secret, cause error) error {
	s.summary.Omitted = append(s.summary.Omitted, Omission{secret.Namespace, secret.Name, cause.Error()})
	return s.out.write(entry{Kind: KindOmitted, Namespace: secret.Namespace, Name: secret.Name, Reason: cause.Error()})
}

func (s *saver) checkOmissions() error {
	if len(s.summary.Omitted) == 0 || s.SkipDamaged {
		return nil
	}
	var causes []string
	for _, omitted := range s.summary.Omitted {
		causes = append(causes, fmt.Sprintf("Secret %s/%s cannot be read, as %s", omitted.Namespace, omitted.Name, omitted.Reason))
	}
	return fmt.Errorf("%s; mend that, or save the rest with --skip-damaged", problem.Clauses(causes, 10))
}
