package gcp

import (
	"context"

	secretmanager "cloud.google.com/go/secretmanager/apiv1"
	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"github.com/googleapis/gax-go/v2"
)

// reader is the SDK's calls that change nothing.
type reader interface {
	GetSecret(context.Context, *pb.GetSecretRequest, ...gax.CallOption) (*pb.Secret, error)
	GetSecretVersion(context.Context, *pb.GetSecretVersionRequest, ...gax.CallOption) (*pb.SecretVersion, error)
	AccessSecretVersion(context.Context, *pb.AccessSecretVersionRequest, ...gax.CallOption) (*pb.AccessSecretVersionResponse, error)
}

// service is all that we call of the SDK.
type service interface {
	reader
	CreateSecret(context.Context, *pb.CreateSecretRequest, ...gax.CallOption) (*pb.Secret, error)
	UpdateSecret(context.Context, *pb.UpdateSecretRequest, ...gax.CallOption) (*pb.Secret, error)
	DeleteSecret(context.Context, *pb.DeleteSecretRequest, ...gax.CallOption) error
	AddSecretVersion(context.Context, *pb.AddSecretVersionRequest, ...gax.CallOption) (*pb.SecretVersion, error)
	EnableSecretVersion(context.Context, *pb.EnableSecretVersionRequest, ...gax.CallOption) (*pb.SecretVersion, error)
	DisableSecretVersion(context.Context, *pb.DisableSecretVersionRequest, ...gax.CallOption) (*pb.SecretVersion, error)
	DestroySecretVersion(context.Context, *pb.DestroySecretVersionRequest, ...gax.CallOption) (*pb.SecretVersion, error)
}

// lister is apart from service because a Simulation never lists.
type lister interface {
	ListSecrets(context.Context, *pb.ListSecretsRequest, ...gax.CallOption) *secretmanager.SecretIterator
}
