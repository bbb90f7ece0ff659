package credential

// Checker is an Issuer that can find faults in its spec with no credentials and no call.
type Checker interface {
	// Check returns a problem with which Issue would always fail.
	Check() error
}

// CheckSpec finds nothing unless the issuer is a Checker.
func CheckSpec(issuer Issuer) error {
	if checker, canCheck := issuer.(Checker); canCheck {
		return checker.Check()
	}
	return nil
}
