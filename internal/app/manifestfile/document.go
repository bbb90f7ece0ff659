package manifestfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// document is one YAML document or JSON value of a file.
type document struct {
	// Position is that of its first line.
	Position
	text   []byte
	isJSON bool
	// root is parsed again when a field's line is first asked for, since a tree is many times larger than its text.
	root *yaml.Node
}

func documentsOf(file string, text []byte) iter.Seq[*document] {
	if isJSONStream(text) {
		return jsonDocuments(file, text)
	}
	return yamlDocuments(file, text)
}

// isJSONStream is false of broken JSON, which is then read as YAML, as kubectl does.
func isJSONStream(text []byte) bool {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func jsonDocuments(file string, text []byte) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		for start, line := int64(0), 1; decoder.Decode(new(json.RawMessage)) == nil; start = decoder.InputOffset() {
			value := text[start:decoder.InputOffset()]
			if !yield(&document{Position: Position{file, line}, text: value, isJSON: true}) {
				return
			}
			line += bytes.Count(value, []byte("\n"))
		}
	}
}

// yamlDocuments splits the text where kubectl does, so that one broken document does not hide the others.
func yamlDocuments(file string, text []byte) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		for line := 1; len(text) > 0; {
			end := len(text)
			if separator := bytes.Index(text, []byte("\n---")); separator >= 0 {
				end = separator + 1
			}
			if !yield(&document{Position: Position{file, line}, text: text[:end]}) {
				return
			}
			line += bytes.Count(text[:end], []byte("\n"))
			text = text[end:]
		}
	}
}

// at turns a line of the document into a position in its file.
func (d *document) at(line int) Position { return Position{d.File, d.Line + max(line, 1) - 1} }

func (d *document) fault(line int, format string, args ...any) *Fault {
	return &Fault{d.at(line), fmt.Sprintf(format, args...)}
}

// parse returns the document's tree, which is nil if it is empty.
func (d *document) parse() (*yaml.Node, *Fault) {
	switch {
	case len(d.text) > maxDocumentBytes:
		return nil, d.fault(1, "the document is larger than %d MiB; split it into several", maxDocumentBytes>>20)
	case countSeparators(d.text) > maxNodes:
		return nil, d.tooManyNodes()
	case !utf8.Valid(d.text) || bytes.IndexByte(d.text, 0) >= 0:
		return nil, d.fault(firstLineNotText(d.text), "this is not UTF-8 text; save the file as UTF-8")
	case d.isJSON:
		return d.parseJSON()
	case bytes.Contains(d.text, []byte("\r---")):
		return nil, d.fault(1, "the lines end in a lone carriage return, so kubectl would see only the first object; save the file with Unix or Windows line ends")
	}
	decoder := yaml.NewDecoder(bytes.NewReader(d.text))
	var top yaml.Node
	err := decoder.Decode(&top)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, d.syntaxFault(err)
	}
	// kubectl would drop in silence whatever follows the end of the first value.
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, d.fault(lastLine(&top)+1, "more text follows the end of the document; check the indentation, or put a line of --- between objects")
	}
	if top.Content[0].Tag == "!!null" {
		return nil, nil
	}
	return top.Content[0], nil
}

// countSeparators estimates the size of a tree before the memory for it is spent.
func countSeparators(text []byte) (count int) {
	for _, separator := range []string{",", ": ", ":\n", "- ", "-\n", "? ", "[", "{"} {
		count += bytes.Count(text, []byte(separator))
	}
	return count
}

func (d *document) tooManyNodes() *Fault {
	return d.fault(1, "the document has more than %d keys and values, counting what its aliases repeat; split it into several", maxNodes)
}

func firstLineNotText(text []byte) (number int) {
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			break
		}
	}
	return number
}

var (
	syntaxError   = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// syntaxFault rewords the parser's error. All its messages are fixed texts but the one about
// an anchor, whose name may be a password that begins with an asterisk.
func (d *document) syntaxFault(err error) *Fault {
	if anchor := unknownAnchor.FindStringSubmatch(err.Error()); anchor != nil {
		before, _, _ := bytes.Cut(d.text, []byte("*"+anchor[1]))
		return d.fault(bytes.Count(before, []byte("\n"))+1, "a value that begins with * is an alias, and this document has no such anchor; put the value in quotes")
	}
	line, cause := 1, "it cannot be parsed"
	if parts := syntaxError.FindStringSubmatch(err.Error()); parts != nil {
		line, _ = strconv.Atoi(parts[1])
		cause = parts[2]
	}
	return d.fault(line, "this is not valid YAML or JSON: %s; %s", cause, d.syntaxRemedy(cause))
}

const templateRemedy = "put a value that begins with {{ in quotes, and pass a Helm chart through `helm template` first"

var (
	unquotedTemplate = regexp.MustCompile(`(?m)(^|: |- ) *\{\{`)
	markdownFence    = regexp.MustCompile("(?m)^```")
	slashComment     = regexp.MustCompile(`(?m)^\s*// `)
)

func (d *document) syntaxRemedy(cause string) string {
	switch {
	case bytes.Contains(d.text, []byte("\n<<<<<<< ")):
		return "resolve the merge conflict"
	case markdownFence.Match(d.text):
		return "remove the lines of ``` that came with the text from a Markdown page"
	case slashComment.Match(d.text):
		return "remove the comments that begin with //, which neither format has"
	case strings.Contains(cause, "tab") || bytes.Contains(d.text, []byte("\n\t")):
		return "indent with spaces, and not with tabs"
	case bytes.Contains(d.text, []byte("\u00a0")):
		return "replace the no-break spaces, which come with text that is copied from a web page, with plain ones"
	case unquotedTemplate.Match(d.text):
		return templateRemedy
	}
	return "check the indentation, quotes and brackets from this line on"
}

// toJSON reads the values with kubectl's library, for which an unquoted yes or on is a boolean.
func (d *document) toJSON(root *yaml.Node) ([]byte, *Fault) {
	if d.isJSON {
		return d.text, nil
	}
	converted, err := kubeyaml.YAMLToJSON(d.text)
	if err != nil {
		// The library's error may quote a value.
		return nil, d.fault(root.Line, "a key or value here has no form in JSON, such as a null key, .inf, or a value that does not fit its !! tag; put it in quotes")
	}
	return converted, nil
}

// parseJSON builds the tree from JSON's own tokens, because the YAML parser refuses some valid JSON.
func (d *document) parseJSON() (*yaml.Node, *Fault) {
	decoder := json.NewDecoder(bytes.NewReader(d.text))
	decoder.UseNumber()
	top := &yaml.Node{}
	open := []*yaml.Node{top}
	for offset, line := int64(0), 1; offset < int64(len(d.text)); offset = decoder.InputOffset() {
		token, err := decoder.Token()
		if err != nil {
			return nil, d.fault(line, "this is not valid JSON; check the quotes, commas and brackets")
		}
		line += bytes.Count(d.text[offset:decoder.InputOffset()], []byte("\n"))
		node := &yaml.Node{Kind: yaml.ScalarNode, Line: line}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind = yaml.MappingNode
		case json.Delim('['):
			node.Kind = yaml.SequenceNode
		default:
			node.Value, _ = token.(string)
		}
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
	return top.Content[0], nil
}
