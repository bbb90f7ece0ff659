package member

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientauthentication "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/tokencache"
)

const (
	maxHelperOutput = 1 << 20
	// renewEarly is how long before its expiry a token is replaced.
	renewEarly = time.Minute
	// longestReuse is how long a token is used whatever its expiry says, as that may come from a wrong clock.
	longestReuse = 15 * time.Minute
	// helperExtension is where a kubeconfig's cluster has settings for the helper.
	helperExtension = "client.authentication.k8s.io/exec"
)

// Helper is a command that prints a token, as a kubeconfig's exec names it.
// client-go can run one too, but cannot stop one that hangs, and passes what it
// prints on to our log.
type Helper struct {
	Command    string
	Args, Env  []string
	APIVersion string
	// Cluster, unless nil, is what it is told of the member, under provideClusterInfo.
	Cluster *clientauthentication.Cluster
}

// loadsCode matches the variables that would have a listed command run other code.
var loadsCode = regexp.MustCompile(`^(PATH|LD_.*|DYLD_.*|BASH_ENV|ENV|PYTHON.*|NODE_OPTIONS|PERL5.*|RUBY.*|JAVA_TOOL_OPTIONS|.*=.*)$`)

func helperOf(config *clientcmdapi.ExecConfig, cluster *clientcmdapi.Cluster) (*Helper, error) {
	h := &Helper{Command: config.Command, Args: config.Args, APIVersion: config.APIVersion}
	for _, variable := range config.Env {
		if loadsCode.MatchString(variable.Name) {
			return nil, invalid("the kubeconfig's exec sets %.64q, which could run other code; remove that", variable.Name)
		}
		h.Env = append(h.Env, variable.Name+"="+variable.Value)
	}
	if config.ProvideClusterInfo {
		h.Cluster = &clientauthentication.Cluster{
			Server: cluster.Server, TLSServerName: cluster.TLSServerName,
			CertificateAuthorityData: pemtext.Separate(cluster.CertificateAuthorityData), DisableCompression: cluster.DisableCompression,
			Config: runtime.RawExtension{Object: cluster.Extensions[helperExtension]},
		}
	}
	return h, nil
}

func (h *Helper) equal(other *Helper) bool {
	if h == nil || other == nil {
		return h == other
	}
	return h.Command == other.Command && h.APIVersion == other.APIVersion && slices.Equal(h.Args, other.Args) && slices.Equal(h.Env, other.Env) &&
		reflect.DeepEqual(h.Cluster, other.Cluster)
}

// tokens runs the helper whenever the last token is about to expire.
func (h *Helper) tokens(ctx context.Context) oauth2.TokenSource {
	cache := tokencache.New[*oauth2.Token](nil)
	return tokenFunc(func() (*oauth2.Token, error) { return cache.Get(ctx, h.login) })
}

func (h *Helper) login(ctx context.Context) (tokencache.Token[*oauth2.Token], error) {
	token, err := h.run(ctx)
	cached := tokencache.Token[*oauth2.Token]{Value: token}
	if err == nil && !token.Expiry.IsZero() {
		// Round(0) has the wall clock decide, which goes on while the machine sleeps.
		cached.ExpiresAt = token.Expiry.Round(0)
		cached.RenewAt = cached.ExpiresAt.Add(-renewEarly)
	}
	return cached, err
}

type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

func (h *Helper) run(ctx context.Context) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	var credential clientauthentication.ExecCredential
	credential.APIVersion, credential.Kind = h.APIVersion, "ExecCredential"
	credential.Spec.Cluster = h.Cluster
	request, err := json.Marshal(credential)
	if err != nil {
		return nil, err
	}
	var output boundedBuffer
	var answer clientauthentication.ExecCredential
	cmd := exec.CommandContext(ctx, h.Command, h.Args...)
	cmd.Env = slices.Concat(os.Environ(), h.Env, []string{"KUBERNETES_EXEC_INFO=" + string(request)})
	cmd.Stdout, cmd.WaitDelay = &output, time.Second
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return nil, h.failed("did not finish in time")
	case err != nil:
		return nil, h.failed(fmt.Sprintf("failed (%v)", err))
	case json.Unmarshal(output.text.Bytes(), &answer) != nil || answer.Status == nil || answer.Status.Token == "":
		return nil, h.failed("printed no token")
	case !httpguts.ValidHeaderFieldValue(answer.Status.Token):
		return nil, h.failed("printed a token with characters that cannot be sent")
	}
	return &oauth2.Token{AccessToken: answer.Status.Token, Expiry: believedExpiry(answer.Status.ExpirationTimestamp, time.Now())}, nil
}

// believedExpiry is zero for a token that names none. If the member refuses a token
// sooner, the connection is made anew and the helper runs again.
func believedExpiry(stated *metav1.Time, now time.Time) time.Time {
	switch {
	case stated == nil:
		return time.Time{}
	case stated.After(now.Add(longestReuse)):
		return now.Add(longestReuse)
	case stated.Time.Before(now.Add(-renewEarly)):
		// No helper prints a token that is long dead, so a clock is wrong. To
		// believe it would start the helper for every call.
		return now.Add(renewEarly + time.Minute)
	}
	return stated.Time
}

func (h *Helper) failed(how string) error {
	return problem.Retry(problem.InvalidMember, "the token helper %s %s; try it where the controller runs", h.Command, how)
}

type boundedBuffer struct{ text bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxHelperOutput {
		return 0, errors.New("it printed more than 1 MiB")
	}
	return b.text.Write(p)
}
