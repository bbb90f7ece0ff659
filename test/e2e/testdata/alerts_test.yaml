rule_files: [../../../deploy/chart/files/alerts.yaml]
tests:
- name: all is well, and then it is not
  interval: 10m
  input_series:
  - {series: 'keyward_leader{pod="a"}', values: 1 1 1 1 0 0 0 0}
  - {series: 'keyward_leader{pod="b"}', values: 0 0 0 0 0 0 0 0}
  promql_expr_test:
  - expr: count(ALERTS{alertstate="firing"})
    eval_time: 31m
  - expr: count(ALERTS{alertname="KeywardHasNoLeader", alertstate="firing"})
    eval_time: 61m
    exp_samples: [{labels: "{}", value: 1}]
- name: a member is down, and its copies fail
  interval: 1m
  input_series:
  - {series: keyward_leader, values: 1x30}
  - {series: 'keyward_member_up{member="eu-1"}', values: 0x30}
  - {series: 'keyward_member_up{member="eu-2"}', values: 1x30}
  - {series: 'keyward_targets{dialect="native", destination="member", state="failed"}', values: 3x30}
  - {series: 'keyward_targets{dialect="native", destination="member", state="skipped"}', values: 9x30}
  promql_expr_test:
  - expr: count by (alertname, member, state) (ALERTS{alertstate="firing"})
    eval_time: 20m
    exp_samples:
    - {labels: '{alertname="KeywardMemberDown", member="eu-1"}', value: 1}
    - {labels: '{alertname="KeywardCopiesNotCurrent", state="failed"}', value: 1}
- name: the backups are well, and then they are not
  interval: 1m
  input_series:
  - {series: keyward_leader, values: 1x90}
  - {series: keyward_backup_store_up, values: 1x40 0x49}
  - {series: keyward_cluster_name_in_use, values: 0x40 1x49}
  - {series: 'keyward_backups{state="current"}', values: 9x90}
  - {series: 'keyward_backups{state="conflict"}', values: 0x40 1x49}
  promql_expr_test:
  - expr: count(ALERTS{alertstate="firing"})
    eval_time: 40m
  - expr: count by (alertname, state) (ALERTS{alertstate="firing"})
    eval_time: 80m
    exp_samples:
    - {labels: '{alertname="KeywardBackupStoreDown"}', value: 1}
    - {labels: '{alertname="KeywardClusterNameInUse"}', value: 1}
    - {labels: '{alertname="KeywardBackupsNotCurrent", state="conflict"}', value: 1}
