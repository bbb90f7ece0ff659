package node

import (
	"bufio"
	_ "embed" // The script is embedded.
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
)

//go:embed isolate.sh
var isolateScript string

// runIsolated runs this program again, in new namespaces that have no route out.
//
// The namespaces' first process ends when a pipe from this one is closed, and the kernel then kills all
// else in them. So nothing is left running, however either copy of the program ends.
func runIsolated(dir string) error {
	unshare := exec.Command("unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc",
		"sh", "-c", isolateScript, "isolate.sh", dir, IP)
	unshare.Stderr = os.Stderr
	lifeline, err := unshare.StdinPipe()
	if err != nil {
		return err
	}
	output, err := unshare.StdoutPipe()
	if err != nil {
		return err
	}
	if err := unshare.Start(); err != nil {
		return err
	}
	defer func() {
		_ = lifeline.Close()
		_ = unshare.Wait()
	}()
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		return errors.New("the namespaces could not be set up; test/node/check-machine.sh says what they need")
	}
	return runInside(unshare.Process.Pid, dir)
}

func runInside(unshare int, dir string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	// unshare itself stays in the machine's PID namespace. Only its children are in the new one.
	pids := fmt.Sprintf("--pid=/proc/%d/ns/pid_for_children", unshare)
	args := []string{"--target", strconv.Itoa(unshare), "--net", "--mount", "--uts", "--ipc", pids, "--wd", program}
	nsenter := exec.Command("nsenter", append(args, os.Args[1:]...)...)
	nsenter.Stdout, nsenter.Stderr = os.Stdout, os.Stderr
	// No proxy of the machine's can be reached from in there.
	nsenter.Env = append(os.Environ(), dirVariable+"="+dir, "NO_PROXY=*", "no_proxy=*")
	return nsenter.Run()
}
