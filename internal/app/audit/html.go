package audit

import (
	"crypto/sha256"
	_ "embed" // The page is made of embedded files.
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
)

var (
	//go:embed page/page.html
	pageText string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string
)

// WriteHTML writes one page that needs no other file and no network. The report is in
// it as JSON, from which the page's script draws only the rows that are on show.
func WriteHTML(w io.Writer, r *Report) error {
	page, err := template.New("page").Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		Report *Report
		Policy string
		Style  template.CSS
		Script template.JS
	}{r, contentSecurityPolicy(), template.CSS(pageStyle), template.JS(pageScript)})
}

// contentSecurityPolicy allows the page's own script and style, and nothing else. Trusted
// Types make the browser refuse to parse any string as markup, should the script ever try.
func contentSecurityPolicy() string {
	return fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
		hashSource(pageScript), hashSource(pageStyle))
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
