package wire

import (
	"context"

	"keyward.dev/keyward/internal/produce/account"
)

// CheckEach has checkAt try a login at each address, all within CallTimeout, and returns the verdict of them together.
func CheckEach(ctx context.Context, addresses []string, login account.Login,
	checkAt func(ctx context.Context, address string, login account.Login) (account.Verdict, error),
) (account.Verdict, error) {
	if !login.IsKnown() {
		return account.NotProbed, nil
	}
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	all := account.Undecided
	for _, address := range addresses {
		verdict, err := checkAt(ctx, address, login)
		if err != nil {
			return account.Undecided, err
		}
		all = all.And(verdict)
	}
	return all, nil
}
