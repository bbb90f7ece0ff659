package aws_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/aws"
	"keyward.dev/keyward/internal/store/storetest"
)

func ofParameters(endpoint string) aws.Config {
	c := static(endpoint)
	c.Service = aws.ParameterStore
	return c
}

func parameterOutsider(url string) *ssm.Client {
	return ssm.New(ssm.Options{Region: region, BaseEndpoint: &url, Credentials: credentials.NewStaticCredentialsProvider("a", "b", "")})
}

var qualifiedName = regexp.MustCompile(`^([\w.-]+|(/[\w.-]+){1,15})$`)

// strictly puts before moto the documented rules of PutParameter that it does not check. It also
// resets a KMS key that an overwrite leaves out, where moto would keep it.
func strictly(t *testing.T, moto string) string {
	target, err := url.Parse(moto)
	want(t, err, "")
	forward := httputil.NewSingleHostReverseProxy(target)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Target") != "AmazonSSM.PutParameter" {
			forward.ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		var in ssm.PutParameterInput
		_ = json.Unmarshal(body, &in)
		limit := map[types.ParameterTier]int{types.ParameterTierStandard: 4096, types.ParameterTierAdvanced: 8192}[in.Tier]
		if !qualifiedName.MatchString(*in.Name) || len(*in.Value) > limit || strings.Contains(*in.Value, "{{") && strings.Contains(*in.Value, "}}") {
			t.Errorf("AWS would refuse the write to %s", *in.Name)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		if in.KeyId == nil {
			body = append([]byte(`{"KeyId":"alias/aws/ssm",`), body[1:]...)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.ContentLength = int64(len(body))
		forward.ServeHTTP(w, r)
	})
}

func TestParameterStore(t *testing.T) {
	moto := start(t)
	url := strictly(t, moto)
	tag := func(t *testing.T, key string, tags map[string]string) {
		in := &ssm.AddTagsToResourceInput{ResourceType: types.ResourceTypeForTaggingParameter, ResourceId: &key}
		for name, value := range tags {
			in.Tags = append(in.Tags, types.Tag{Key: &name, Value: &value})
		}
		_, err := parameterOutsider(moto).AddTagsToResource(t.Context(), in)
		want(t, err, "")
	}
	t.Run("contract", func(t *testing.T) {
		storetest.Run(t, storetest.Subject{
			Upstream:      url,
			Connect:       func(t *testing.T, url string) store.Writer { return connect(t, ofParameters(url)) },
			CompareAndSet: true,
			TextOnly:      true,
			SetTags:       tag,
			SetFormat:     func(t *testing.T, key, format string) { tag(t, key, map[string]string{"keyward.dev/format": format}) },
		})
	})
	for name, test := range map[string]func(*testing.T, string){
		"a property in a String": propertyInAString,
		"the leading slash":      leadingSlash, "versions and labels": versionsAndLabels, "settings are kept": settingsAreKept,
		"tiers": tiers, "a deletion after the last look": deletionAfterTheLastLook,
	} {
		t.Run(name, func(t *testing.T) { test(t, url) })
	}
}

func wantValue(t *testing.T, c store.Client, key, version, value string) {
	t.Helper()
	v, err := c.Read(t.Context(), key, version)
	if got := string(v.Payload.Bytes.Reveal()); err != nil || got != value {
		t.Errorf("%s at %q: got %q and %v, want %q", key, version, got, err, value)
	}
}

func leadingSlash(t *testing.T, url string) {
	client := connect(t, ofParameters(url))
	for _, key := range []string{"apps/shop/db", "/apps/shop/eu/db", "apps/shopping", "apps-top"} {
		publish(t, client, key, "A")
		wantValue(t, client, strings.TrimPrefix(key, "/"), "", "A")
		wantValue(t, client, "/"+strings.TrimPrefix(key, "/"), "", "A")
	}
	for prefix, keys := range map[string]string{
		"apps/shop/": "[apps/shop/db apps/shop/eu/db]",
		"/apps/shop": "[/apps/shop/db /apps/shop/eu/db /apps/shopping]",
		"/apps-":     "[/apps-top]",
		"apps/none/": "[]",
	} {
		if got, err := store.List(t.Context(), client, store.Query{Prefix: prefix}); err != nil || fmt.Sprint(got) != keys {
			t.Errorf("under %s: got %v, %v", prefix, got, err)
		}
	}
	wantValue(t, client, "arn:aws:ssm:"+region+":123456789012:parameter/apps/shop/db", "", "A")
}

func versionsAndLabels(t *testing.T, url string) {
	client, key := connect(t, ofParameters(url)), storetest.NewKey()
	// The history takes more than one page.
	for i := range 27 {
		publish(t, client, key, fmt.Sprint("value ", i+1))
	}
	_, err := parameterOutsider(url).LabelParameterVersion(t.Context(), &ssm.LabelParameterVersionInput{Name: &key, ParameterVersion: new(int64(2)), Labels: []string{"live"}})
	want(t, err, "")
	wantValue(t, client, key, "", "value 27")
	wantValue(t, client, key, "3", "value 3")
	wantValue(t, client, key, "live", "value 2")
}

func currentOf(t *testing.T, url, key string) types.ParameterHistory {
	out, err := parameterOutsider(url).GetParameterHistory(t.Context(), &ssm.GetParameterHistoryInput{Name: &key})
	want(t, err, "")
	return out.Parameters[len(out.Parameters)-1]
}

func settingsAreKept(t *testing.T, url string) {
	key := storetest.NewKey()
	_, err := parameterOutsider(url).PutParameter(t.Context(), &ssm.PutParameterInput{
		Name: &key, Value: new("theirs"), Type: types.ParameterTypeSecureString, KeyId: new("alias/shop"), Tier: types.ParameterTierAdvanced,
	})
	want(t, err, "")
	_, err = store.Publish(t.Context(), connect(t, ofParameters(url)), store.Publication{Key: key, Owner: "us", Adopt: true, Payload: storetest.Raw("ours")})
	want(t, err, "")
	if got := currentOf(t, url, key); got.Version != 2 || *got.KeyId != "alias/shop" || got.Tier != types.ParameterTierAdvanced {
		t.Errorf("got version %d with the key %s in the tier %s", got.Version, *got.KeyId, got.Tier)
	}
}

func propertyInAString(t *testing.T, url string) {
	key := storetest.NewKey()
	if _, err := parameterOutsider(url).PutParameter(t.Context(), &ssm.PutParameterInput{Name: &key, Value: new("{}"), Type: types.ParameterTypeString, Tier: types.ParameterTierStandard}); err != nil {
		t.Fatal(err)
	}
	wanted := store.Properties{Key: key, Owner: "A", Object: store.ObjectOf(sensitive.Data{"password": sensitive.FromString("ours")})}
	_, err := store.SetProperties(t.Context(), connect(t, ofParameters(url)), wanted)
	if got := currentOf(t, url, key); !problem.Is(err, problem.Conflict) || got.Type != types.ParameterTypeString {
		t.Fatalf("without adoption: got %v, and the type %s", err, got.Type)
	}
	wanted.Adopt = true
	_, err = store.SetProperties(t.Context(), connect(t, ofParameters(url)), wanted)
	if got := currentOf(t, url, key); err != nil || got.Type != types.ParameterTypeSecureString {
		t.Fatalf("with adoption: got %v, and the type %s", err, got.Type)
	}
}

func tiers(t *testing.T, url string) {
	c, key := ofParameters(url), storetest.NewKey()
	publish(t, connect(t, c), key, strings.Repeat("a", 4096))
	if got := currentOf(t, url, key); got.Type != types.ParameterTypeSecureString || got.Tier != types.ParameterTierStandard {
		t.Errorf("got a %s in the tier %s", got.Type, got.Tier)
	}
	c.AdvancedParameters = true
	publish(t, connect(t, c), key, strings.Repeat("a", 8192))
	if got := currentOf(t, url, key).Tier; got != types.ParameterTierAdvanced {
		t.Errorf("got the tier %s", got)
	}
}

func deletionAfterTheLastLook(t *testing.T, url string) {
	proxy, key := storetest.NewProxy(t, url), storetest.NewKey()
	client := connect(t, ofParameters(proxy.URL))
	publish(t, client, key, "A")
	proxy.Inject(func(call storetest.Call) storetest.Fault {
		if strings.HasSuffix(call.Header.Get("X-Amz-Target"), "PutParameter") {
			if _, err := parameterOutsider(url).DeleteParameter(t.Context(), &ssm.DeleteParameterInput{Name: &key}); err != nil {
				t.Error(err)
			}
		}
		return storetest.Pass
	})
	publish(t, client, key, "B")
	if state, err := client.Inspect(t.Context(), key); err != nil || state.Record.Owner != "us" {
		t.Errorf("got %+v, %v", state, err)
	}
}

func TestWhatParameterStoreIsNotAsked(t *testing.T) {
	client := connect(t, ofParameters(serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a call was made") })))
	for _, key := range []string{"db:3", "db:live", "/", "a//b", "a/../b", "a/", "a+b", strings.Repeat("a/", 15) + "a", "/aws/reference/secretsmanager/db"} {
		_, err := client.Read(t.Context(), key, "")
		want(t, err, problem.InvalidSpec)
	}
	for _, version := range []string{"0", "03", "1:2"} {
		_, err := client.Read(t.Context(), "db", version)
		want(t, err, problem.InvalidSpec)
	}
	for _, prefix := range []string{"//", "a b/", "arn:aws:ssm:" + region + ":123456789012:parameter/a/", "aws/reference/"} {
		_, err := store.List(t.Context(), client, store.Query{Prefix: prefix})
		want(t, err, problem.InvalidSpec)
	}
	for _, test := range []struct {
		key, value string
		reason     problem.Reason
	}{
		{"/AWS-db", "a", problem.InvalidSpec},
		{"ssm/db", "a", problem.InvalidSpec},
		{"db", "", problem.InvalidSpec},
		{"db", "a {{ .b }}", problem.InvalidSpec},
		{"db", strings.Repeat("é", 2049), problem.TooLarge},
	} {
		_, err := store.Publish(t.Context(), client, store.Publication{Key: test.key, Owner: "us", Payload: storetest.Raw(test.value)})
		want(t, err, test.reason)
	}
}

func TestAnswersThatParameterStoreWouldNotGive(t *testing.T) {
	answering := func(body string) store.Writer {
		return connect(t, ofParameters(serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })))
	}
	for body, reason := range map[string]problem.Reason{
		`{"Parameter":{"Value":"a","Version":2}}`:                                  "",
		`{"Parameter":{"Value":"a","Version":3}}`:                                  problem.StoreError,
		`{"Parameter":{"Version":2}}`:                                              problem.StoreError,
		`{"Parameter":{"Version":2,"Value":"` + strings.Repeat("a", 1<<20) + `"}}`: problem.TooLarge,
	} {
		_, err := answering(body).Read(t.Context(), "db", "2")
		want(t, err, reason)
	}
	for body, reason := range map[string]problem.Reason{
		`{"Parameters":[],"NextToken":"more"}`: problem.TooLarge,
		`{"Parameters":[{}]}`:                  problem.StoreError,
		`{}`:                                   problem.StoreError,
	} {
		_, err := store.List(t.Context(), answering(body), store.Query{})
		want(t, err, reason)
	}
	_, err := answering(`{"Parameters":[],"NextToken":"more"}`).Append(t.Context(), "db", store.State{Current: "1"}, storetest.Raw("A"))
	want(t, err, problem.StoreError)
}
