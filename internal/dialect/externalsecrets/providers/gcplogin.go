package providers

import (
	"cmp"
	"context"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/cloud/google"
)

// googleAccountAnnotation names the Google service account that a ServiceAccount acts as.
const googleAccountAnnotation = "iam.gke.io/gcp-service-account"

// GoogleIdentity translates an auth block. project, unless empty, is the cluster's if workloadIdentity names none.
func (e *Environment) GoogleIdentity(auth api.GCPAuth, project string) google.Identity {
	e.RefuseMethods(auth.Unsupported)
	switch {
	case auth.SecretRef != nil:
		return google.Identity{ServiceAccountKey: e.Key(&auth.SecretRef.SecretAccessKey)}
	case auth.WorkloadIdentity != nil:
		login := auth.WorkloadIdentity
		return google.Identity{GKE: &google.GKE{
			Project: cmp.Or(login.ClusterProjectID, project), Location: login.ClusterLocation, Cluster: login.ClusterName,
			Metadata:            e.connector.GoogleMetadata,
			ServiceAccountEmail: e.Annotations(login.ServiceAccountRef)[googleAccountAnnotation],
			Tokens:              e.Tokens(TokenRequest{Account: login.ServiceAccountRef, AddsCallersAudience: true}),
		}}
	case auth.WorkloadIdentityFederation != nil:
		return google.Identity{Federation: e.googleFederation(auth.WorkloadIdentityFederation)}
	}
	return google.Identity{Ambient: len(auth.Unsupported) == 0 && e.ControllerIdentity()}
}

// googleFederation lets what the spec says win over the credential configuration.
func (e *Environment) googleFederation(login *api.GCPFederation) *google.Federation {
	configuration := e.googleConfiguration(login.CredConfig)
	federation := &google.Federation{Audience: cmp.Or(login.Audience, configuration.Audience)}
	var annotated string
	switch {
	case login.ServiceAccountRef != nil && login.AWSSecurityCredentials != nil:
		e.Refuse(invalidStore("workloadIdentityFederation cannot have both serviceAccountRef and awsSecurityCredentials; keep one"))
	case login.CredConfig == nil && login.Audience == "":
		e.Refuse(invalidStore("workloadIdentityFederation needs an audience, or a credConfig that has one"))
	case login.ServiceAccountRef != nil:
		annotated = e.Annotations(*login.ServiceAccountRef)[googleAccountAnnotation]
		federation.Tokens = e.Tokens(TokenRequest{Account: *login.ServiceAccountRef})
	case login.AWSSecurityCredentials != nil:
		federation.AWS = e.googleAWSKey(login.AWSSecurityCredentials)
	case login.CredConfig == nil:
		e.Refuse(invalidStore("workloadIdentityFederation needs serviceAccountRef, credConfig or awsSecurityCredentials"))
	case e.HasRead():
		e.useGoogleSource(federation, configuration, login)
	}
	federation.ServiceAccountEmail = cmp.Or(login.GCPServiceAccountEmail, annotated, configuration.ServiceAccountEmail)
	return federation
}

// googleConfiguration returns the zero one if there is none, or it has not been read.
func (e *Environment) googleConfiguration(from *api.ConfigMapKeyRef) (none google.Configuration) {
	if from == nil {
		return none
	}
	text := e.ConfigMapKey(*from)
	if text.Len() == 0 {
		return none
	}
	configuration, err := google.ParseConfiguration(text)
	e.Refuse(problem.From(err))
	return configuration
}

// useGoogleSource takes the token from where a credential configuration says. No flag lets a tenant's name a file: that could be any.
func (e *Environment) useGoogleSource(federation *google.Federation, configuration google.Configuration, login *api.GCPFederation) {
	federation.TokenType = configuration.TokenType
	switch isControllers := configuration.File != "" || configuration.IsOnAWS; {
	case isControllers && e.IsTenantsObject(login.CredConfig.Namespace):
		e.Refuse(problem.Stall(problem.NotPermitted, "its credConfig would use the controller's files or AWS identity, and only one that a ClusterSecretStore names with its namespace may; "+
			"use serviceAccountRef or awsSecurityCredentials"))
	case configuration.File != "":
		federation.Tokens = configuration.FileTokens()
	case configuration.IsOnAWS:
		federation.AWS = e.googleAWSAmbient()
	case configuration.URL == "":
		e.Refuse(invalidStore("its credConfig has no credential_source; give it one, or add serviceAccountRef"))
	case configuration.URL != login.ExternalTokenEndpoint:
		e.Refuse(invalidStore("the URL in its credConfig must also be given as externalTokenEndpoint"))
	default:
		federation.Tokens = configuration.URLTokens(e.NetworkFrom(login.CredConfig.Namespace))
	}
}

func (e *Environment) googleAWSKey(from *api.GCPAWSCredentials) *google.AWS {
	e.Refuse(problem.From(amazon.CheckRegion(from.Region)))
	part := func(key string) sensitive.Value {
		return e.Key(&api.SecretKeyRef{Namespace: from.SecretRef.Namespace, Name: from.SecretRef.Name, Key: key})
	}
	key := google.AWSKey{ID: part("aws_access_key_id"), Secret: part("aws_secret_access_key")}
	const sessionKey = "aws_session_token"
	if secret := e.Secret(from.SecretRef.Namespace, from.SecretRef.Name); secret != nil && strings.TrimSpace(string(secret.Data[sessionKey].Reveal())) != "" {
		key.SessionToken = part(sessionKey)
	}
	return &google.AWS{Region: from.Region, Key: func(context.Context) (google.AWSKey, error) { return key, nil }}
}

func (e *Environment) googleAWSAmbient() *google.AWS {
	region := cmp.Or(e.connector.Getenv("AWS_REGION"), e.connector.Getenv("AWS_DEFAULT_REGION"), amazon.GlobalRegion)
	logIn := e.awsCredentials(e.AWSIdentity(api.AWSAuth{}), region)
	return &google.AWS{Region: region, Key: func(ctx context.Context) (google.AWSKey, error) {
		found, err := logIn(ctx)
		return google.AWSKey{
			ID: sensitive.FromString(found.AccessKeyID), Secret: sensitive.FromString(found.SecretAccessKey), SessionToken: sensitive.FromString(found.SessionToken),
		}, err
	}}
}
