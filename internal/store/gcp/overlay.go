package gcp

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/protobuf/proto"
)

// overlay is a service that keeps its writes in memory, over a Google that it can only read.
type overlay struct {
	google reader
	// secrets has those that were created, and nil for those that were deleted.
	// Either hides Google's versions.
	secrets  map[string]*pb.Secret
	versions map[string]*simulatedVersion
	changes  []Change
}

type simulatedVersion struct {
	meta *pb.SecretVersion
	// payload is nil for a version that Google has.
	payload *pb.SecretPayload
}

func refuse(code int, status string) error {
	return &googleapi.Error{Code: code, Body: fmt.Sprintf(`{"error":{"status":%q}}`, status)}
}

func (o *overlay) creates(secret string) bool { return o.secrets[secret] != nil }

func (o *overlay) hides(version string) bool {
	_, hidden := o.secrets[path.Dir(path.Dir(version))]
	return hidden
}

func (o *overlay) note(action Action, name string, fields ...string) {
	o.changes = append(o.changes, Change{Action: action, Name: name, Fields: fields})
}

func (o *overlay) GetSecret(ctx context.Context, r *pb.GetSecretRequest, _ ...gax.CallOption) (*pb.Secret, error) {
	switch secret, written := o.secrets[r.Name]; {
	case !written:
		return o.google.GetSecret(ctx, r)
	case secret == nil:
		return nil, refuse(http.StatusNotFound, notFound)
	default:
		return secret, nil
	}
}

// find takes "latest" of a created secret for its first version. It may lag at Google too.
func (o *overlay) find(name string) *simulatedVersion {
	if versions, isLatest := strings.CutSuffix(name, "/"+latest); isLatest && o.hides(name) {
		name = versions + "/1"
	}
	return o.versions[name]
}

func (o *overlay) GetSecretVersion(ctx context.Context, r *pb.GetSecretVersionRequest, _ ...gax.CallOption) (*pb.SecretVersion, error) {
	switch v := o.find(r.Name); {
	case v != nil:
		return v.meta, nil
	case o.hides(r.Name):
		return nil, refuse(http.StatusNotFound, notFound)
	}
	return o.google.GetSecretVersion(ctx, r)
}

func (o *overlay) AccessSecretVersion(ctx context.Context, r *pb.AccessSecretVersionRequest, _ ...gax.CallOption) (*pb.AccessSecretVersionResponse, error) {
	switch v := o.find(r.Name); {
	case v == nil && o.hides(r.Name):
		return nil, refuse(http.StatusNotFound, notFound)
	case v == nil:
		return o.google.AccessSecretVersion(ctx, r)
	case v.meta.State != pb.SecretVersion_ENABLED:
		return nil, refuse(http.StatusBadRequest, failedPrecondition)
	case v.payload == nil:
		return nil, fmt.Errorf("%w: version %s can be compared only once it is enabled, and another is added if it differs", ErrUnforeseeable, path.Base(r.Name))
	default:
		return &pb.AccessSecretVersionResponse{Name: v.meta.Name, Payload: v.payload}, nil
	}
}

func (o *overlay) CreateSecret(_ context.Context, r *pb.CreateSecretRequest, _ ...gax.CallOption) (*pb.Secret, error) {
	secret := proto.CloneOf(r.Secret)
	secret.Name = r.Parent + "/secrets/" + r.SecretId
	o.secrets[secret.Name] = secret
	o.note(Create, secret.Name)
	return secret, nil
}

// UpdateSecret is not seen by later reads, so each spec is compared with what Google has.
func (o *overlay) UpdateSecret(ctx context.Context, r *pb.UpdateSecretRequest, _ ...gax.CallOption) (*pb.Secret, error) {
	has, err := o.GetSecret(ctx, &pb.GetSecretRequest{Name: r.Secret.Name})
	if err != nil {
		return nil, err
	}
	o.note(Update, r.Secret.Name, changedFields(has, r.Secret, r.UpdateMask.Paths)...)
	updated := proto.CloneOf(has)
	if slices.Contains(r.UpdateMask.Paths, "version_aliases") {
		updated.VersionAliases = r.Secret.VersionAliases
	}
	return updated, nil
}

func (o *overlay) DeleteSecret(_ context.Context, r *pb.DeleteSecretRequest, _ ...gax.CallOption) error {
	o.secrets[r.Name] = nil
	for name := range o.versions {
		if strings.HasPrefix(name, r.Name+"/") {
			delete(o.versions, name)
		}
	}
	o.note(Delete, r.Name)
	return nil
}

func (o *overlay) AddSecretVersion(ctx context.Context, r *pb.AddSecretVersionRequest, _ ...gax.CallOption) (*pb.SecretVersion, error) {
	nameOf := func(number int64) string { return r.Parent + "/versions/" + id(number) }
	last, err := newest(0, func(number int64) (bool, error) {
		_, err := o.GetSecretVersion(ctx, &pb.GetSecretVersionRequest{Name: nameOf(number)})
		if answer(describe("", err)).status == notFound {
			return false, nil
		}
		return err == nil, err
	})
	if err != nil {
		return nil, err
	}
	meta := &pb.SecretVersion{Name: nameOf(last + 1), State: pb.SecretVersion_ENABLED, ClientSpecifiedPayloadChecksum: true}
	o.versions[meta.Name] = &simulatedVersion{meta: meta, payload: r.Payload}
	o.note(Add, r.Parent)
	return meta, nil
}

func (o *overlay) EnableSecretVersion(ctx context.Context, r *pb.EnableSecretVersionRequest, _ ...gax.CallOption) (*pb.SecretVersion, error) {
	return o.setState(ctx, Enable, r.Name, pb.SecretVersion_ENABLED)
}

func (o *overlay) DisableSecretVersion(ctx context.Context, r *pb.DisableSecretVersionRequest, _ ...gax.CallOption) (*pb.SecretVersion, error) {
	return o.setState(ctx, Disable, r.Name, pb.SecretVersion_DISABLED)
}

func (o *overlay) DestroySecretVersion(ctx context.Context, r *pb.DestroySecretVersionRequest, _ ...gax.CallOption) (*pb.SecretVersion, error) {
	return o.setState(ctx, Destroy, r.Name, pb.SecretVersion_DESTROYED)
}

func (o *overlay) setState(ctx context.Context, action Action, name string, state pb.SecretVersion_State) (*pb.SecretVersion, error) {
	meta, err := o.GetSecretVersion(ctx, &pb.GetSecretVersionRequest{Name: name})
	if err != nil {
		return nil, err
	}
	meta.State = state
	if o.versions[name] == nil {
		o.versions[name] = &simulatedVersion{meta: meta}
	}
	o.note(action, name)
	return meta, nil
}
