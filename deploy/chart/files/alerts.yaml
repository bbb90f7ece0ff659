groups:
- name: keyward
  rules:
  - alert: KeywardHasNoLeader
    expr: absent(keyward_leader == 1)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica of Keyward is at work, so nothing is repaired, rotated or delivered.
  - alert: KeywardWatchesFailing
    expr: max(keyward_watches_failing) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Keyward cannot keep its caches current. See its log, and the API server.
  - alert: KeywardCRDsMissing
    expr: max(keyward_kinds_missing) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: A dialect is switched on and its CRDs are not installed. `keyward status -A` names them.
  - alert: KeywardCopiesNotCurrent
    expr: sum by (dialect, destination, state) (keyward_targets{state=~"failed|conflict|pending"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} {{ $labels.dialect }} copies are in state {{ $labels.state }}. `keyward status -A` has the causes."
  - alert: KeywardSecretsFailing
    expr: sum by (dialect) (keyward_secrets{state="failed"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} {{ $labels.dialect }} Secrets cannot be made or kept. `keyward status -A` has the causes."
  - alert: KeywardRepairsOften
    expr: sum(increase(keyward_repairs_total[30m])) > 30
    labels: {severity: warning}
    annotations:
      summary: Something keeps undoing what Keyward writes. See the Events with the reasons Repaired and Contended.
  - alert: KeywardRotationOverdue
    expr: sum(keyward_rotations_overdue) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} values are past their rotation or renewal. `keyward status -A` shows which."
  - alert: KeywardAccountsFailing
    expr: sum(keyward_accounts_failing) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} accounts cannot be changed or checked at their servers. `keyward status -A` has the causes."
  - alert: KeywardCertificateExpiring
    expr: sum(keyward_certificates_expiring) > 0
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: "{{ $value }} certificates are near their end and are not being renewed. `keyward status -A` shows which."
  - alert: KeywardStoreCallsFailing
    expr: sum by (vendor) (rate(keyward_store_calls_total{result=~"error|throttled|denied"}[15m])) / sum by (vendor) (rate(keyward_store_calls_total[15m])) > 0.25
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Over a quarter of the calls to {{ $labels.vendor }} fail."
  - alert: KeywardMemberDown
    expr: max by (member) (keyward_member_up) == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "Member {{ $labels.member }} cannot be used, so its copies may be stale."
  - alert: KeywardRolloutStuck
    expr: sum(keyward_workloads{state="stuck"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} workloads have not finished rolling after a change."
# These metrics exist only with --backup-store.
- name: keyward-backups
  rules:
  - alert: KeywardBackupStoreDown
    expr: max(keyward_backup_store_up) == 0
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: The backup store cannot be used, so new values, rotations and renewals wait. The ClusterStore's condition BackedUp has the cause.
  - alert: KeywardBackupsNotCurrent
    expr: sum by (state) (keyward_backups{state=~"failed|conflict|pending"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} backups are in state {{ $labels.state }}. The ClusterStore's condition BackedUp has the first cause."
  - alert: KeywardClusterNameInUse
    expr: max(keyward_cluster_name_in_use) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Another live cluster has the same --cluster-name, so one of the two makes no backups and no new values.
