package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
)

// exitRefused is how the Job of an account says that a login was refused.
const exitRefused = 115

// askVendor does the work of an account's Job.
func askVendor(vendor string) error {
	response, err := http.Post(vendor+"/"+os.Getenv("KEYWARD_ACTION"), "text/plain", strings.NewReader(os.Getenv("KEYWARD_PASSWORD")))
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		os.Exit(exitRefused)
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the vendor answered %s", response.Status)
	}
	return nil
}
