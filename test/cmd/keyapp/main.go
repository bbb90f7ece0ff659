// Command keyapp is what runs in the pods of test/node: the server and the client
// of the rotation guide, and a program that does nothing.
//
// There is no Service on that node, so the test has a load balancer in its place. A server or client
// tells it when it has started. Once it is asked to end, it keeps working until the balancer lets it go.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	terminating, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := run(terminating, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(terminating context.Context, args []string) error {
	switch {
	case len(args) == 1 && args[0] == "idle":
		<-terminating.Done()
		return nil
	case len(args) == 2 && args[0] == "server":
		return serve(terminating, balancer(args[1]))
	case len(args) == 2 && args[0] == "client":
		return send(terminating, balancer(args[1]))
	}
	return errors.New("usage: keyapp idle | server BALANCER | client BALANCER")
}

// balancer is the URL of the test's load balancer.
type balancer string

// call makes one request in the pod's name, and fails unless the status is 200.
func (b balancer) call(path, key string) error {
	pod, err := os.Hostname()
	if err != nil {
		return err
	}
	// Go's client may repeat a GET by itself, and does not repeat a POST.
	request, err := http.NewRequest(http.MethodPost, string(b)+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Pod", pod)
	request.Header.Set("Key", key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", path, response.Status)
	}
	return nil
}
