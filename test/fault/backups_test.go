package fault

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/backup"
	"keyward.dev/keyward/test/harness"
)

const (
	clusterName = "~prod"
	// lostCluster is the ID of a cluster that had that name.
	lostCluster = "00000000-0000-0000-0000-000000000000"
	ledgerOfDB  = db + ".managedsecret.ledger"
)

var backupFlows = withBackupStore(flow{
	name:    "generate with a backup",
	arrange: func(*stage) {},
	act:     func(s *stage) { s.Object(managed, db, twoValues) },
	await:   func(s *stage) { s.AwaitReady(managed, db) },
}, flow{
	name:    "rotate with a backup",
	arrange: func(s *stage) { s.generate(twoValues) },
	act:     func(s *stage) { s.askToRotate(managed) },
	await:   func(s *stage) { s.awaitChange("password") },
}, flow{
	name: "purge with a backup", always: successorIsBackedUp,
	arrange: func(s *stage) { s.generate(twoValues) },
	act:     func(s *stage) { s.Patch(managed, db, `{metadata: {annotations: {keyward.dev/rotate: "leak; purge"}}}`) },
	await:   func(s *stage) { s.awaitChange("password") },
}, flow{
	name: "recover a namespace",
	arrange: func(s *stage) {
		s.generate(twoValues)
		s.WhileDown(s.loseDB)
	},
	act:   func(s *stage) { s.Object(managed, db, twoValues) },
	await: (*stage).awaitRecovered,
}, flow{
	// Each run takes about a minute, most of it until the new cluster has the name.
	name: "recover a cluster", slow: true,
	arrange: func(s *stage) {
		// Each new process, and each failed call, starts the wait for an objection again.
		s.AllowFor(2 * backup.ClaimWait)
		s.generate(twoValues)
		s.Settle()
		s.Stop()
		s.loseDB()
		s.ascribeBackupsToLostCluster()
		s.Object(managed, db, twoValues)
	},
	act: func(s *stage) { s.Launch() },
	await: func(s *stage) {
		s.awaitRecovered()
		s.Eventually(func() error {
			if record, err := s.clusterRecord(); err != nil || record.Former != lostCluster {
				return errors.Join(err, fmt.Errorf("the name has not been taken over: %+v", record))
			}
			return nil
		})
	},
})

func withBackupStore(all ...flow) []flow {
	for i, f := range all {
		all[i].vendor = vault
		all[i].flags = []string{"--backup-store=~backup", "--cluster-name=" + clusterName}
		all[i].kinds = []string{"clusterstore"}
		if f.always == nil {
			all[i].always = publishedIsBackedUp
		}
		all[i].inspect = inspectBackup
		all[i].arrange = func(s *stage) {
			s.addBackupStore()
			f.arrange(s)
		}
	}
	return all
}

func (s *stage) addBackupStore() {
	s.T.Helper()
	const login = "keyward-system/~backup"
	s.Object("secret", login, s.manager.login)
	s.AfterChecks(func() { s.Delete("secret", login) })
	s.Object("clusterstore", "~backup", fmt.Sprintf("spec: {vault: {address: %q, auth: {token: {name: ~backup, key: token}}}}", s.address))
	s.AwaitTrue("clusterstore", "~backup", "BackedUp")
}

// loseDB leaves nothing of db but its backup. The controller must be down.
func (s *stage) loseDB() {
	s.T.Helper()
	s.Delete(managed, db)
	s.Delete("secret", db)
	s.Delete("secret", ledgerOfDB)
}

func (s *stage) awaitRecovered() {
	s.T.Helper()
	s.AwaitData(db, harness.DataOf(s.History(db)[0]))
	s.AwaitReady(managed, db)
}

func (s *stage) nameOfBackup() string {
	return backup.HeadName(s.Name(clusterName), owned.API{Dialect: "native", Kind: "ManagedSecret"}.Owner(s.Name("~data"), "db"))
}

func (s *stage) nameOfClusterRecord() string { return backup.ClusterRecordName(s.Name(clusterName)) }

// backupRecord has the fields of a backup's head and of the cluster record, as docs/reference/formats.md gives them.
type backupRecord struct {
	Ledger                   []byte
	NeedsErasing             bool
	Holder, Former, Claimant string
}

// jsonOf returns what follows the marker, the format and the checksum of a record.
func jsonOf(record string) string {
	fields := strings.SplitN(record, " ", 4)
	return fields[len(fields)-1]
}

// ledgerIn returns the data of the ledger that a backup's head holds.
func ledgerIn(version string) (head backupRecord, data map[string][]byte, _ error) {
	if err := json.Unmarshal([]byte(jsonOf(version)), &head); err != nil {
		return head, nil, err
	}
	reader, err := gzip.NewReader(bytes.NewReader(head.Ledger))
	if err != nil {
		return head, nil, err
	}
	err = json.NewDecoder(reader).Decode(&data)
	return head, data, err
}

func (s *stage) latestVersion(name string) (string, error) {
	versions, err := s.manager.versions(name)
	if len(versions) == 0 {
		return "", errors.Join(err, fmt.Errorf("the store has no %s", name))
	}
	return versions[len(versions)-1], nil
}

func (s *stage) clusterRecord() (record backupRecord, _ error) {
	version, err := s.latestVersion(s.nameOfClusterRecord())
	if err == nil {
		err = json.Unmarshal([]byte(jsonOf(version)), &record)
	}
	return record, err
}

// ascribeBackupsToLostCluster makes this cluster a new one, as far as the store can tell. That is far cheaper than to start another.
func (s *stage) ascribeBackupsToLostCluster() {
	s.T.Helper()
	self := harness.Get[metav1.PartialObjectMetadata](s.Harness, "namespace", metav1.NamespaceSystem).UID
	client, err := s.manager.vault.Client()
	must(s.T, err)
	for _, name := range []string{s.nameOfBackup(), s.nameOfClusterRecord()} {
		secret, err := client.KVv2("secret").Get(context.Background(), name)
		must(s.T, err)
		for field, record := range secret.Data {
			body := strings.ReplaceAll(jsonOf(fmt.Sprint(record)), string(self), lostCluster)
			secret.Data[field] = fmt.Sprintf("keyward-backup-record 1 %x %s", sha256.Sum256([]byte(body)), body)
		}
		_, err = client.KVv2("secret").Put(context.Background(), name, secret.Data)
		must(s.T, err)
	}
}

// publishedIsBackedUp fails if the Secret has a password that the loss of the cluster would take with it.
func publishedIsBackedUp(s *stage) error {
	published, err := s.read(db)
	if err != nil || len(published) == 0 {
		return err
	}
	version, err := s.latestVersion(s.nameOfBackup())
	if err != nil {
		return err
	}
	_, data, err := ledgerIn(version)
	isPassword := func(value []byte) bool { return string(value) == published["password"] }
	if err == nil && !slices.ContainsFunc(slices.Collect(maps.Values(data)), isPassword) {
		return errors.New("the published password is not in the backup")
	}
	return err
}

// successorIsBackedUp is publishedIsBackedUp for a purge, which takes the first password out of the backup while it is still published.
func successorIsBackedUp(s *stage) error {
	published, err := s.read(db)
	if err != nil || maps.Equal(published, harness.DataOf(s.History(db)[0])) {
		return err
	}
	return publishedIsBackedUp(s)
}

// inspectBackup gives the values in each version of the backup, and says who has the cluster's name.
func inspectBackup(s *stage, values numbering) (found []string, _ error) {
	versions, err := s.manager.versions(s.nameOfBackup())
	if err != nil {
		return nil, err
	}
	for _, version := range versions {
		if version == retired || version == hollow {
			found = append(found, version)
			continue
		}
		head, data, err := ledgerIn(version)
		if err != nil {
			return nil, err
		}
		found = append(found, fmt.Sprint(values.inData(kube.LedgerType, data), " needsErasing=", head.NeedsErasing))
	}
	record, err := s.clusterRecord()
	return append(found, fmt.Sprintf("taken over=%t claimed=%t", record.Former == lostCluster, record.Claimant != "")), err
}
