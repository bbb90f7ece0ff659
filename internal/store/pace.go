package store

// Rates is how many secrets a second one caller can read and write for a long time, and still leave
// most of the service's quota to others. A write counts as one, with the calls that lead up to it.
type Rates struct{ Reads, Writes float32 }

// Paced is a Client of a service that has quotas.
type Paced interface {
	Rates() Rates
}

// RatesOf returns moderate rates for a service whose operator sets the quotas.
func RatesOf(c Client) Rates {
	if paced, isPaced := c.(Paced); isPaced {
		return paced.Rates()
	}
	return Rates{Reads: 200, Writes: 50}
}
