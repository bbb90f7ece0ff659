package render

import (
	"encoding/pem"
	"fmt"
	"strings"

	"keyward.dev/keyward/internal/base/pemtext"
)

// pemBlocks returns a function that keeps, of the blocks whose type ends in suffix,
// those from position from up to but not including position to.
func (r *run) pemBlocks(suffix string, from, to int) func(string) (string, error) {
	return func(text string) (string, error) {
		if err := r.chargeForBlocks(text); err != nil {
			return "", err
		}
		var kept []byte
		count := 0
		for block := range pemtext.Blocks([]byte(text)) {
			if !strings.HasSuffix(block.Type, suffix) {
				continue
			}
			count++
			if block.Damaged {
				return "", safeError(fmt.Sprintf("%s %d is damaged: its PEM block is cut short or is not base64; supply it again", strings.ToLower(suffix), count))
			}
			if count > from {
				kept = append(kept, pem.EncodeToMemory(&block.Block)...)
			}
			if count == to {
				break
			}
		}
		if count == 0 {
			return "", safeError("the argument has no PEM block of type " + suffix)
		}
		return string(kept), nil
	}
}

// chargeForBlocks takes steps for what costs far more to read than its length says:
// a block, which has four runs of dashes, a header, which has a colon, and a line.
func (r *run) chargeForBlocks(text string) error {
	return r.step(strings.Count(text, "-----")/4+strings.Count(text, ":")/8+strings.Count(text, "\n")/64, 1)
}
