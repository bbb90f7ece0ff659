package kube

import "regexp"

var backupName = regexp.MustCompile(`^keyward-spare-[0-9a-f]{20}$`)

// IsReplacementBackupName reports whether ref has a name that a replacement may need.
func IsReplacementBackupName(ref Ref) bool { return backupName.MatchString(ref.Name) }
