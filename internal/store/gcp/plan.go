package gcp

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// managed lists the settings that the last spec made, which are the only ones that the next may
// remove. It is kept in an annotation on the secret, so one write changes both it and the settings.
type managed struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	Aliases     []string `json:"aliases,omitempty"`
	Topics      bool     `json:"topics,omitempty"`
	Expiry      bool     `json:"expiry,omitempty"`
	Rotation    bool     `json:"rotation,omitempty"`
	// These two are input only: Google need not give them back.
	TTL    time.Duration `json:"ttl,omitempty"`
	Period time.Duration `json:"period,omitempty"`
}

// managedOn treats a damaged annotation as an empty one, so that nothing is removed.
func managedOn(secret *pb.Secret) managed {
	var m managed
	if json.Unmarshal([]byte(secret.Annotations[managedAnnotation]), &m) != nil {
		return managed{}
	}
	return m
}

func (m managed) annotation() string {
	if text, _ := json.Marshal(m); string(text) != "{}" {
		return string(text)
	}
	return ""
}

// plan returns the update that brings a secret to spec, and its mask.
func plan(has *pb.Secret, spec SecretSpec, aliases map[string]int64, now time.Time) (update *pb.Secret, paths []string) {
	before := managedOn(has)
	after := managed{
		Labels: sortedKeys(spec.Labels), Annotations: sortedKeys(spec.Annotations), Aliases: sortedKeys(aliases),
		Topics: len(spec.Topics) > 0, Expiry: spec.TTL > 0 || !spec.ExpireTime.IsZero(), TTL: spec.TTL, Rotation: spec.Rotation != nil,
	}
	if spec.Rotation != nil {
		after.Period = spec.Rotation.Period
	}
	update = &pb.Secret{
		Etag:           has.Etag,
		Labels:         merge(has.Labels, before.Labels, spec.Labels),
		Annotations:    merge(has.Annotations, before.Annotations, spec.Annotations),
		VersionAliases: merge(has.VersionAliases, before.Aliases, aliases),
	}
	setOrDelete(update.Annotations, managedAnnotation, after.annotation())

	if !maps.Equal(update.Labels, has.Labels) {
		paths = append(paths, "labels")
	}
	if !maps.Equal(update.Annotations, has.Annotations) {
		paths = append(paths, "annotations")
	}
	if !maps.Equal(update.VersionAliases, has.VersionAliases) {
		paths = append(paths, "version_aliases")
	}
	paths = append(paths, planKMSKeys(update, has, spec.Replication)...)
	if before.Topics || after.Topics {
		paths = append(paths, planTopics(update, has, spec.Topics)...)
	}
	if before.Expiry || after.Expiry {
		paths = append(paths, planExpiry(update, has, spec, before)...)
	}
	if before.Rotation || after.Rotation {
		paths = append(paths, planRotation(update, has.Rotation, spec.Rotation, before, now)...)
	}
	return update, paths
}

func merge[V any](has map[string]V, ours []string, want map[string]V) map[string]V {
	merged := map[string]V{}
	maps.Copy(merged, has)
	for _, key := range ours {
		delete(merged, key)
	}
	maps.Copy(merged, want)
	return merged
}

// planKMSKeys changes the keys for versions yet to be added. Those that exist keep theirs.
func planKMSKeys(update, has *pb.Secret, want *Replication) []string {
	current := replicationOf(has.Replication)
	if want == nil || current.String() == want.String() {
		return nil
	}
	update.Replication = current.withKeysOf(want).proto()
	return []string{"replication"}
}

func planTopics(update, has *pb.Secret, want []string) []string {
	var names []string
	for _, topic := range has.Topics {
		names = append(names, topic.Name)
	}
	slices.Sort(names)
	want = slices.Compact(slices.Sorted(slices.Values(want)))
	if slices.Equal(names, want) {
		return nil
	}
	for _, name := range want {
		update.Topics = append(update.Topics, &pb.Topic{Name: name})
	}
	return []string{"topics"}
}

func planExpiry(update, has *pb.Secret, spec SecretSpec, before managed) []string {
	expires := timeOf(has.GetExpireTime())
	if spec.TTL > 0 {
		// On taking over, an expiry that is there is taken to come from this TTL.
		if !expires.IsZero() && (before.TTL == spec.TTL || !before.Expiry) {
			return nil
		}
		update.Expiration = &pb.Secret_Ttl{Ttl: durationpb.New(spec.TTL)}
		return []string{"ttl"}
	}
	if sameTime(expires, spec.ExpireTime) {
		return nil
	}
	if !spec.ExpireTime.IsZero() {
		update.Expiration = &pb.Secret_ExpireTime{ExpireTime: timestamppb.New(spec.ExpireTime)}
	}
	return []string{"expire_time"}
}

const (
	// clockSkew is how far Google's clock may be ahead of ours.
	clockSkew = time.Minute
	// rotationLead is how far ahead Google wants a new rotation time.
	rotationLead = 5*time.Minute + clockSkew
)

func planRotation(update *pb.Secret, has *pb.Rotation, want *Rotation, before managed, now time.Time) (paths []string) {
	if want == nil {
		if has == nil {
			return nil
		}
		return []string{"rotation"}
	}
	hasNext, hasPeriod := timeOf(has.GetNextRotationTime()), has.GetRotationPeriod().AsDuration()
	if hasPeriod == 0 && !hasNext.IsZero() {
		hasPeriod = before.Period
	}
	next := want.NextTime
	if next.Before(now.Add(clockSkew)) {
		// Google has advanced or cleared the time, and would refuse the old one.
		next = hasNext
		if next.IsZero() && want.Period > 0 {
			soonest := now.Round(0).Add(rotationLead) // By the wall clock, as the schedule is.
			next = soonest.Add(want.Period - soonest.Sub(want.NextTime)%want.Period)
		}
	}
	rotation := &pb.Rotation{}
	if !sameTime(next, hasNext) {
		rotation.NextRotationTime = timestamppb.New(next)
		paths = append(paths, "rotation.next_rotation_time")
	}
	if want.Period != hasPeriod {
		if want.Period > 0 {
			rotation.RotationPeriod = durationpb.New(want.Period)
		}
		paths = append(paths, "rotation.rotation_period")
	}
	if len(paths) > 0 {
		update.Rotation = rotation
	}
	return paths
}

// sameTime ignores fractions of a second, which Google may round.
func sameTime(a, b time.Time) bool { return a.Sub(b).Abs() < time.Second }
