package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"keyward.dev/keyward/test/harness"
)

// onTerminal runs the command line on a pseudo-terminal, types an answer once the prompt has appeared, and returns all that the screen showed.
func onTerminal(h *harness.Harness, command, prompt, answer string) (string, error) {
	t := h.T
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer screen.Close()
	must(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	cmd := exec.Command(harness.Build(t, "./cmd/keyward"), append(strings.Fields(h.Name(command)), "--kubeconfig", h.Kubeconfig())...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	must(t, cmd.Start())
	must(t, terminal.Close())
	defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()

	var shown strings.Builder
	for !strings.Contains(shown.String(), prompt) {
		if _, err := io.CopyN(&shown, screen, 1); err != nil {
			t.Fatalf("%s ended without a prompt: %v\n%s", command, cmd.Wait(), &shown)
		}
	}
	_, err = screen.WriteString(answer)
	must(t, err)
	_, _ = io.Copy(&shown, screen) // It ends with an error when the command closes the terminal.
	return shown.String(), cmd.Wait()
}

func TestThePromptsOnATerminal(t *testing.T) {
	h := withData(t)
	key := produced(h, "spec: {values: {signing: {key: {}}}, template: {data: {pem: '{{ .signing.privateKey }}'}}}")["pem"]
	shown, err := onTerminal(h, "find -n ~data", "(hidden): ", strings.ReplaceAll(key, "\n", "\r"))
	if err != nil || !strings.Contains(shown, "data.pem") || strings.Contains(shown, strings.Split(key, "\n")[2]) {
		t.Errorf("find: %v\n%s", err, shown)
	}
	if shown, err := onTerminal(h, "rotate db -n ~data --purge", "[y/N] ", "\n"); err == nil || !strings.Contains(shown, "signing: gets a new value") {
		t.Errorf("a purge that is declined: %v\n%s", err, shown)
	}
	if shown, err := onTerminal(h, "rotate db -n ~data --purge --wait", "[y/N] ", "y\n"); err != nil {
		t.Errorf("a purge that is confirmed: %v\n%s", err, shown)
	}
	transcript(h, "history db -n ~data", "REVISION ...\n1 signing ... purged created -\n2 signing ... current purge -")
}
