package egress

// MaxElements limits the members and items of a JSON text, at all depths. Each
// takes two bytes to send and can take hundreds once it is parsed.
const MaxElements = 32 << 10

// CountElements returns an upper bound on the members and items of a JSON text, without parsing it.
func CountElements(text []byte) int {
	count, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case !inString && (c == ',' || c == '[' || c == '{'):
			count++
		}
	}
	return count
}
