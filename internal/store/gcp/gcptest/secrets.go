package gcptest

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

type secret struct {
	meta     *pb.Secret
	versions []*version
	// latest is the number that the alias of that name stands for, or 0.
	latest int
}

var (
	secretID      = regexp.MustCompile(`^[\w-]{1,255}$`)
	labelKey      = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}$`)
	labelValue    = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]{0,63}$`)
	annotationKey = regexp.MustCompile(`^[a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?$`)
	aliasName     = regexp.MustCompile(`^[a-zA-Z][\w-]{0,62}$`)
	topicName     = regexp.MustCompile(`^projects/[^/]+/topics/[^/]+$`)
)

func (s *Server) find(r request) (*secret, *Failure) {
	if found := s.secrets[r.name]; found != nil {
		return found, nil
	}
	return nil, notFound("Secret [%s] not found.", r.name)
}

func (s *Server) createSecret(r request) (proto.Message, *Failure) {
	meta, id := &pb.Secret{}, r.FormValue("secretId")
	if f := r.decode(meta); f != nil {
		return nil, f
	}
	meta.Name = r.name + "/" + id
	replicated := meta.GetReplication().GetAutomatic() != nil || len(meta.GetReplication().GetUserManaged().GetReplicas()) > 0
	switch {
	case !secretID.MatchString(id):
		return nil, invalid("The secret ID [%s] does not match the expected format.", id)
	case replicated == r.regional:
		return nil, invalid("Replication must be given for a global secret, and not for a regional one.")
	case s.secrets[meta.Name] != nil:
		return nil, &Failure{Code: http.StatusConflict, Status: "ALREADY_EXISTS", Message: "Secret [" + meta.Name + "] already exists."}
	}
	meta.CreateTime = timestamppb.New(s.now())
	created := &secret{}
	if f := s.save(created, meta); f != nil {
		return nil, f
	}
	return meta, nil
}

func (s *Server) getSecret(r request) (proto.Message, *Failure) {
	found, f := s.find(r)
	if f != nil {
		return nil, f
	}
	return found.meta, nil
}

func (s *Server) updateSecret(r request) (proto.Message, *Failure) {
	found, f := s.find(r)
	if f != nil {
		return nil, f
	}
	sent, next := &pb.Secret{}, proto.CloneOf(found.meta)
	if f := cmp.Or(r.decode(sent), checkETag(sent.Etag, next.Etag)); f != nil {
		return nil, f
	}
	for path := range strings.SplitSeq(r.FormValue("updateMask"), ",") {
		if strings.HasPrefix(path, "rotation.") && next.Rotation == nil {
			next.Rotation = &pb.Rotation{}
		}
		switch path {
		case "labels":
			next.Labels = sent.Labels
		case "annotations":
			next.Annotations = sent.Annotations
		case "versionAliases":
			next.VersionAliases = sent.VersionAliases
		case "replication":
			// The one documented use of this path is to change keys.
			if !slices.Equal(locations(sent.Replication), locations(next.Replication)) || proto.Equal(sent.Replication, next.Replication) {
				return nil, invalid("Only the customer-managed encryption of a replication policy can be changed.")
			}
			next.Replication = sent.Replication
		case "topics":
			next.Topics = sent.Topics
		case "expireTime", "ttl":
			next.Expiration = sent.Expiration
		case "versionDestroyTtl":
			next.VersionDestroyTtl = sent.VersionDestroyTtl
		case "rotation":
			next.Rotation = sent.Rotation
		case "rotation.nextRotationTime":
			next.Rotation.NextRotationTime = sent.GetRotation().GetNextRotationTime()
		case "rotation.rotationPeriod":
			next.Rotation.RotationPeriod = sent.GetRotation().GetRotationPeriod()
		default:
			return nil, invalid("The update_mask path [%s] is missing, unknown or immutable.", path)
		}
	}
	return next, s.save(found, next)
}

// locations is the part of a replication policy that is fixed at creation.
func locations(r *pb.Replication) (all []string) {
	if r.GetAutomatic() != nil {
		return []string{"automatic"}
	}
	for _, replica := range r.GetUserManaged().GetReplicas() {
		all = append(all, replica.Location)
	}
	return all
}

func (s *Server) deleteSecret(r request) (proto.Message, *Failure) {
	found, f := s.find(r)
	if f != nil {
		return nil, f
	}
	if f := checkETag(r.FormValue("etag"), found.meta.Etag); f != nil {
		return nil, f
	}
	delete(s.secrets, r.name)
	return &emptypb.Empty{}, nil
}

// save makes next the metadata of a secret, if Google would take it.
func (s *Server) save(to *secret, next *pb.Secret) *Failure {
	if ttl := next.GetTtl(); ttl != nil {
		next.Expiration = &pb.Secret_ExpireTime{ExpireTime: timestamppb.New(s.now().Add(ttl.AsDuration()))}
	}
	if f := cmp.Or(checkNames(next, len(to.versions)), s.checkTimes(to.meta, next)); f != nil {
		return f
	}
	next.Etag = s.newETag()
	to.meta, s.secrets[next.Name] = next, to
	return nil
}

func checkNames(meta *pb.Secret, versions int) *Failure {
	for key, value := range meta.Labels {
		if !labelKey.MatchString(key) || !labelValue.MatchString(value) {
			return invalid("Invalid label [%s].", key)
		}
	}
	size := 0
	for key, value := range meta.Annotations {
		size += len(key) + len(value)
		if !annotationKey.MatchString(key) {
			return invalid("Invalid annotation [%s].", key)
		}
	}
	for alias, number := range meta.VersionAliases {
		if !aliasName.MatchString(alias) || alias == "latest" || alias == "NEW" {
			return invalid("Invalid alias [%s].", alias)
		}
		// A new secret has no versions, so it can have no aliases.
		if number < 1 || number > int64(versions) {
			return invalid("Aliases cannot be assigned to versions that don't exist.")
		}
	}
	for _, topic := range meta.Topics {
		if !topicName.MatchString(topic.Name) {
			return invalid("Invalid topic [%s].", topic.Name)
		}
	}
	if len(meta.Labels) > 64 || size >= 16<<10 || len(meta.VersionAliases) > 50 || len(meta.Topics) > 10 {
		return invalid("Too many labels, annotations, aliases or topics.")
	}
	return nil
}

func (s *Server) checkTimes(old, next *pb.Secret) *Failure {
	at, period := next.GetRotation().GetNextRotationTime(), next.GetRotation().GetRotationPeriod()
	switch {
	case next.GetExpireTime() != nil && !next.GetExpireTime().AsTime().After(s.now()):
		return invalid("The expiration must be in the future.")
	case period != nil && (at == nil || period.AsDuration() < time.Hour):
		return invalid("A rotation period must be at least an hour, and needs a next rotation time.")
	case at != nil && len(next.Topics) == 0:
		return invalid("Rotation needs at least one topic.")
	case at != nil && !proto.Equal(at, old.GetRotation().GetNextRotationTime()) && at.AsTime().Before(s.now().Add(5*time.Minute)):
		return invalid("The next rotation time must be at least 5 minutes in the future.")
	}
	return nil
}

// passTime does what Google does by itself when a time comes.
func (s *Server) passTime() {
	due := func(t *timestamppb.Timestamp) bool { return t != nil && !t.AsTime().After(s.now()) }
	for name, found := range s.secrets {
		if due(found.meta.GetExpireTime()) {
			delete(s.secrets, name)
		}
		for rotation := found.meta.Rotation; due(rotation.GetNextRotationTime()); found.meta.Etag = s.newETag() {
			if rotation.RotationPeriod == nil {
				rotation.NextRotationTime = nil
			} else {
				rotation.NextRotationTime = timestamppb.New(rotation.NextRotationTime.AsTime().Add(rotation.RotationPeriod.AsDuration()))
			}
		}
		for _, v := range found.versions {
			if due(v.meta.ScheduledDestroyTime) {
				s.setState(v, Destroyed)
			}
		}
	}
}
