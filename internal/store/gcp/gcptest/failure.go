package gcptest

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// Failure is an error as Google sends it.
type Failure struct {
	Code    int
	Status  string
	Message string
	// Reason, if set, is sent as an ErrorInfo detail.
	Reason string
}

// Failures to give to Fail.
var (
	Unauthenticated  = Failure{Code: http.StatusUnauthorized, Status: "UNAUTHENTICATED", Message: "Request had invalid authentication credentials."}
	PermissionDenied = Failure{Code: http.StatusForbidden, Status: "PERMISSION_DENIED", Message: "Permission denied for resource (or it may not exist).", Reason: "IAM_PERMISSION_DENIED"}
	ServiceDisabled  = Failure{Code: http.StatusForbidden, Status: "PERMISSION_DENIED", Message: "Secret Manager API has not been used in this project before or it is disabled.", Reason: "SERVICE_DISABLED"}
	QuotaExceeded    = Failure{Code: http.StatusTooManyRequests, Status: "RESOURCE_EXHAUSTED", Message: "Quota exceeded for quota metric.", Reason: "RATE_LIMIT_EXCEEDED"}
	Unavailable      = Failure{Code: http.StatusServiceUnavailable, Status: "UNAVAILABLE", Message: "The service is currently unavailable."}
)

func invalid(format string, args ...any) *Failure {
	return &Failure{Code: http.StatusBadRequest, Status: "INVALID_ARGUMENT", Message: fmt.Sprintf(format, args...)}
}

// precondition shares its HTTP code with invalid, which misleads the SDK.
func precondition(format string, args ...any) *Failure {
	return &Failure{Code: http.StatusBadRequest, Status: "FAILED_PRECONDITION", Message: fmt.Sprintf(format, args...)}
}

func notFound(format string, args ...any) *Failure {
	return &Failure{Code: http.StatusNotFound, Status: "NOT_FOUND", Message: fmt.Sprintf(format, args...)}
}

func checkETag(sent, current string) *Failure {
	if sent != "" && sent != current {
		return precondition("The etag provided in the request does not match the resource's current etag.")
	}
	return nil
}

func (f *Failure) write(w http.ResponseWriter) {
	body := map[string]any{"code": f.Code, "status": f.Status, "message": f.Message}
	if f.Reason != "" {
		body["details"] = []any{map[string]string{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": f.Reason, "domain": "googleapis.com"}}
	}
	writeJSON(w, f.Code, map[string]any{"error": body})
}

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}
