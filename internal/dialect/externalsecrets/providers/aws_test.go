package providers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/testbed"
)

const awsKeyInShop = "secretRef: {accessKeyIDSecretRef: {name: aws, key: id}, secretAccessKeySecretRef: {name: aws, key: secret}}"

// startMotoFor points the controller's three variables at a new moto, and returns its address.
func startMotoFor(b *loginBed) string {
	testbed.NeedServer(b.t, "moto_server")
	moto, err := testbed.StartMoto(b.t.Context(), b.t.TempDir())
	succeeds(b.t, err)
	b.t.Cleanup(moto.Kill)
	for _, service := range []string{"SECRETSMANAGER", "SSM", "STS"} {
		b.variables["AWS_"+service+"_ENDPOINT"] = moto.Address
	}
	b.put(kube.Secret, "shop/aws", texts{"id": "AKIAEXAMPLE", "secret": "example"})
	return moto.Address
}

// callMoto makes a call as someone else would. moto reads the service and the region from the signature, and checks nothing else.
func callMoto(t *testing.T, address, target string, body fields) (answer fields) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, bytes.NewReader(marshal(body).Reveal()))
	succeeds(t, err)
	service := "secretsmanager"
	if strings.HasPrefix(target, "AmazonSSM") {
		service = "ssm"
	}
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/eu-west-1/"+service+"/aws4_request, SignedHeaders=host, Signature=0")
	request.Header.Set("X-Amz-Target", target)
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	response, err := http.DefaultClient.Do(request)
	succeeds(t, err)
	defer func() { _ = response.Body.Close() }()
	same(t, target, response.StatusCode, http.StatusOK)
	succeeds(t, json.NewDecoder(response.Body).Decode(&answer))
	return answer
}

func TestAWS(t *testing.T) {
	t.Parallel()
	b := newLoginBed(t)
	moto := startMotoFor(b)
	shopTag := []texts{{"Key": "team", "Value": "shop"}}
	const stored = `{"user": "orders", "a.b": "flat", "a": {"b": "nested", "c": [1, 2]}, "none": null}`
	first := callMoto(t, moto, "secretsmanager.CreateSecret", fields{"Name": "prod/db", "SecretString": "former", "Tags": shopTag})
	callMoto(t, moto, "secretsmanager.PutSecretValue", fields{"SecretId": "prod/db", "SecretString": stored})
	callMoto(t, moto, "secretsmanager.CreateSecret", fields{"Name": "prod/blob", "SecretBinary": []byte{0xff, 0}})
	callMoto(t, moto, "AmazonSSM.PutParameter", fields{"Name": "/prod/db", "Type": "SecureString", "Value": "former", "Tags": shopTag})
	callMoto(t, moto, "AmazonSSM.PutParameter", fields{"Name": "/prod/db", "Type": "SecureString", "Value": stored, "Overwrite": true})
	callMoto(t, moto, "AmazonSSM.PutParameter", fields{"Name": "/prod/deep/token", "Type": "String", "Value": "t"})
	callMoto(t, moto, "AmazonSSM.PutParameter", fields{"Name": "/production", "Type": "String", "Value": "beside"})
	open := func(settings string) *openStore {
		return b.open("aws: {region: eu-west-1, auth: {%s}, %s}", awsKeyInShop, settings)
	}

	open("service: SecretsManager").expect(
		entry{data: "{key: prod/db}", want: gives(stored)},
		entry{data: fmt.Sprintf("{key: %q, property: user}", first["ARN"]), want: gives("orders")},
		entry{data: "{key: prod/db, property: a.b, version: AWSCURRENT}", want: gives("flat")},
		entry{data: "{key: prod/db, property: a.c}", want: gives("[1, 2]")},
		entry{data: "{key: prod/db, version: AWSPREVIOUS}", want: gives("former")},
		entry{data: fmt.Sprintf("{key: prod/db, version: uuid/%s}", first["VersionId"]), want: gives("former")},
		entry{data: "{key: prod/blob}", want: gives("\xff\x00")},
		entry{data: "{key: prod/blob, property: user}", fails: "not a JSON object"},
		entry{data: "{key: absent}", fails: "not found"},
		entry{data: "{key: prod/db, metadataPolicy: Fetch}", want: gives(`{"team":"shop"}`)},
		entry{data: "{key: prod/blob, metadataPolicy: Fetch}", want: gives(`{}`)},
		entry{extract: "{key: prod/db}", want: texts{"user": "orders", "a.b": "flat", "a": `{"b": "nested", "c": [1, 2]}`, "none": ""}},
		entry{find: "{path: prod/, name: {regexp: b}, tags: {team: shop}}", want: texts{"prod/db": stored}},
		entry{find: "{path: prod/}", fails: "needs name or tags"},
	)
	open("service: SecretsManager, prefix: prod/").expect(
		entry{data: "{key: db, property: user}", want: gives("orders")},
		entry{find: "{name: {regexp: ^prod/blob}}", want: texts{"prod/blob": "\xff\x00"}},
	)
	finds := []entry{
		{find: "{path: /prod, name: {regexp: token}, tags: {team: shop}}", want: texts{"/prod/deep/token": "t"}},
		{find: "{path: /prod, name: {regexp: .}}", want: texts{"/prod/db": stored, "/prod/deep/token": "t"}},
		{find: "{tags: {team: shop}}", want: texts{"/prod/db": stored}},
	}
	open("service: ParameterStore").expect(append(finds,
		entry{data: "{key: /prod/db, property: a.c.1}", want: gives("2")},
		entry{data: "{key: /prod/db, version: '1'}", want: gives("former")},
		entry{data: "{key: '/prod/db:1'}", want: gives("former")},
		entry{data: "{key: /prod/db, metadataPolicy: Fetch, property: team}", want: gives("shop")},
		entry{data: "{key: /aws/reference/secretsmanager/prod/db, property: user}", want: gives("orders")},
		entry{data: "{key: /absent}", fails: "not found"},
	)...)

	target, err := url.Parse(moto)
	succeeds(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	var assumed []string
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Target") == "AmazonSSM.GetParametersByPath" {
			http.Error(w, `{"__type": "AccessDeniedException", "message": "`+storetest.Canary+`"}`, http.StatusBadRequest)
			return
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if form, _ := url.ParseQuery(string(body)); form.Has("RoleArn") {
			for _, name := range []string{"Version", "RoleSessionName"} {
				form.Del(name)
			}
			text, _ := url.QueryUnescape(form.Encode())
			assumed = append(assumed, strings.ReplaceAll(text, "arn:aws:iam::123456789012:role/", ""))
		}
		forward.ServeHTTP(w, r)
	}))
	defer front.Close()
	b.variables["AWS_SSM_ENDPOINT"], b.variables["AWS_STS_ENDPOINT"] = front.URL, front.URL
	// An identity may have been given only ssm:DescribeParameters.
	open("service: ParameterStore").expect(finds...)

	const role = "arn:aws:iam::123456789012:role/"
	b.put(kube.ServiceAccount, "shop/app", texts{awsRoleAnnotation: role + "web", awsAudienceAnnotation: "chosen"})
	open(fmt.Sprintf("service: SecretsManager, additionalRoles: [%q], role: %q, externalID: shop, sessionTags: [{key: k, value: v}], transitiveTagKeys: [k]", role+"hop", role+"last"))
	open(fmt.Sprintf("service: SecretsManager, role: %q, sessionTagsPolicy: Custom, sessionTags: [{key: k, value: v}], customSessionTags: {a: b, esoNamespace: bank}", role+"last"))
	b.open("aws: {service: SecretsManager, region: eu-west-1, auth: {jwt: {serviceAccountRef: {name: app, audiences: [added]}}, %s}}", awsKeyInShop)
	same(t, "roles", assumed, []string{
		"Action=AssumeRole&RoleArn=hop",
		"Action=AssumeRole&ExternalId=shop&RoleArn=last&Tags.member.1.Key=k&Tags.member.1.Value=v&TransitiveTagKeys.member.1=k",
		"Action=AssumeRole&RoleArn=last&Tags.member.1.Key=a&Tags.member.1.Value=b&Tags.member.2.Key=esoNamespace&Tags.member.2.Value=shop" +
			"&Tags.member.3.Key=esoStoreKind&Tags.member.3.Value=SecretStore&Tags.member.4.Key=esoStoreName&Tags.member.4.Value=store",
		"Action=AssumeRoleWithWebIdentity&RoleArn=web&WebIdentityToken=shop/app[chosen added]",
	})
}
