package member

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"golang.org/x/oauth2"
	clientauthentication "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"keyward.dev/keyward/internal/problem"
)

const maxHelperOutput = 1 << 20

// Helper is a command that prints a token, as a kubeconfig's exec names it.
// client-go can run one too, but cannot stop one that hangs, and passes what it
// prints on to our log.
type Helper struct {
	Command    string
	Args, Env  []string
	APIVersion string
}

// loadsCode matches the variables that would have a listed command run other code.
var loadsCode = regexp.MustCompile(`^(PATH|LD_.*|DYLD_.*|BASH_ENV|ENV|PYTHON.*|NODE_OPTIONS|PERL5.*|RUBY.*|JAVA_TOOL_OPTIONS|.*=.*)$`)

func helperOf(config *clientcmdapi.ExecConfig) (*Helper, error) {
	h := &Helper{Command: config.Command, Args: config.Args, APIVersion: config.APIVersion}
	for _, variable := range config.Env {
		if loadsCode.MatchString(variable.Name) {
			return nil, invalid("the kubeconfig's exec sets %.64q, which could run other code; remove that", variable.Name)
		}
		h.Env = append(h.Env, variable.Name+"="+variable.Value)
	}
	return h, nil
}

func (h *Helper) equal(other *Helper) bool {
	if h == nil || other == nil {
		return h == other
	}
	return h.Command == other.Command && h.APIVersion == other.APIVersion && slices.Equal(h.Args, other.Args) && slices.Equal(h.Env, other.Env)
}

// tokens runs the helper whenever the last token is about to expire.
func (h *Helper) tokens(ctx context.Context) oauth2.TokenSource {
	return oauth2.ReuseTokenSourceWithExpiry(nil, tokenFunc(func() (*oauth2.Token, error) { return h.run(ctx) }), time.Minute)
}

type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

func (h *Helper) run(ctx context.Context) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	var credential clientauthentication.ExecCredential
	credential.APIVersion, credential.Kind = h.APIVersion, "ExecCredential"
	request, err := json.Marshal(credential)
	if err != nil {
		return nil, err
	}
	var output boundedBuffer
	cmd := exec.CommandContext(ctx, h.Command, h.Args...)
	cmd.Env = slices.Concat(os.Environ(), h.Env, []string{"KUBERNETES_EXEC_INFO=" + string(request)})
	cmd.Stdout, cmd.WaitDelay = &output, time.Second
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return nil, h.failed("did not finish in time")
	case err != nil:
		return nil, h.failed(fmt.Sprintf("failed (%v)", err))
	case json.Unmarshal(output.text.Bytes(), &credential) != nil || credential.Status == nil || credential.Status.Token == "":
		return nil, h.failed("printed no token")
	}
	token := &oauth2.Token{AccessToken: credential.Status.Token}
	if expiry := credential.Status.ExpirationTimestamp; expiry != nil {
		token.Expiry = expiry.Time
	}
	return token, nil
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
