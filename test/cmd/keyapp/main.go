// Command keyapp is what runs in the pods of test/node: the server and the client of the rotation guide,
// the same for TLS, a client of PostgreSQL, the Job of an account, and a program that does nothing.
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
	if len(args) == 1 && args[0] == "idle" {
		<-terminating.Done()
		return nil
	}
	usage := errors.New("usage: keyapp idle | [tls-]server BALANCER | [tls-|postgres-]client BALANCER | vendor-job VENDOR")
	if len(args) != 2 {
		return usage
	}
	b := balancer(args[1])
	switch args[0] {
	case "server":
		return serve(terminating, b)
	case "client":
		return repeat(terminating, b, func() error { return b.call("/request", os.Getenv("API_KEY")) })
	case "tls-server":
		return serveTLS(terminating, b)
	case "tls-client":
		return repeat(terminating, b, b.counted(shakeHands))
	case "postgres-client":
		return repeat(terminating, b, b.counted(writeToPostgres))
	case "vendor-job":
		return askVendor(args[1])
	}
	return usage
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
