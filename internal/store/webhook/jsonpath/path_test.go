package jsonpath

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

const document = `{
	"db": {"user": "orders", "port": 5432, "none": null, "tls.crt": "pem", "0": "zero"},
	"pick": "user",
	"items": [{"name": "a", "value": 1, "live": false}, {"name": "b", "value": 2, "live": true}, {"value": 3}]
}`

func selectFrom(text, path string) (string, error) {
	var parsed any
	if err := json.Unmarshal([]byte(text), &parsed); err != nil {
		return "", err
	}
	p, err := Parse(path)
	if err != nil {
		return "", err
	}
	value, err := p.Select(parsed)
	if err != nil {
		return "", err
	}
	encoded, err := json.Marshal(value)
	return string(encoded), err
}

func TestSelect(t *testing.T) {
	for path, want := range map[string]string{
		`$.db.user`:                          `"orders"`,
		"$.db.user\n":                        `"orders"`,
		`db.user`:                            `"orders"`,
		`$.db.none`:                          `null`,
		`$.db["tls.crt"]`:                    `"pem"`,
		`$['db']['tls.crt']`:                 `"pem"`,
		`$.db[0]`:                            `"zero"`,
		`$.db[$.pick]`:                       `"orders"`,
		`$.items[1].name`:                    `"b"`,
		`$.items["1"].name`:                  `"b"`,
		`$.items[*].name`:                    `["a","b"]`,
		`$.items[2, 0, 7].value`:             `[3,1]`,
		`$.items[1:].value`:                  `[2,3]`,
		`$.items[-1:].value`:                 `[3]`,
		`$.items[::-1].value`:                `[3,2,1]`,
		`$.items[0:3:2].value`:               `[1,3]`,
		`$..value`:                           `[1,2,3]`,
		`$..["user"]`:                        `["orders"]`,
		`$.db.*`:                             `["zero",null,5432,"pem","orders"]`,
		`$.items[?(@.name=="b")].value`:      `[2]`,
		`$.items[? @.name != 'b' ].value`:    `[1]`,
		`$.items[?(@.value == 3)].value`:     `[3]`,
		`$.items[?(@.live)].name`:            `["b"]`,
		`$.items[?(@.live == false)].name`:   `["a"]`,
		`$.items[?(@.name=="nobody")].value`: `[]`,
		`$[?(@ == $.db)]`:                    `[]`,
		`$[?(@)]`:                            `[]`,
	} {
		if got, err := selectFrom(document, path); err != nil || got != want {
			t.Errorf("%s: got %s and %v, want %s", path, got, err, want)
		}
	}
}

func TestFailuresQuoteNothing(t *testing.T) {
	for path, want := range map[string]string{
		`$.hidden`:                   "matches nothing",
		`$.db.user.hidden`:           "matches nothing",
		`$.items[-1]`:                "matches nothing",
		`$.hidden-name`:              "character 9",
		`$.db["hidden`:               "character 6",
		`$.items[?(@.hidden > 1)]`:   "character",
		`$.`:                         "character 3",
		`.hidden`:                    "character 1",
		strings.Repeat("$[", 1000):   "character",
		strings.Repeat("$.hid", 500): "longer than",
	} {
		if _, err := selectFrom(document, path); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hid") {
			t.Errorf("%.40s: got %v, want %q", path, err, want)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	wide := `{"text":"` + strings.Repeat("a", 1<<19) + `","list":[` + strings.Repeat("0,", 30_000) + `0]}`
	for path, text := range map[string]string{
		`$..*..*..*..*`:                 deep,
		`$..[?($..[?($..*)])]`:          deep,
		`$.list[?($.list[*])]`:          wide,
		`$.list[?($.text == $.text)]`:   wide,
		`$.list[?($.list[0:] == true)]`: wide,
	} {
		if _, err := selectFrom(text, path); !errors.Is(err, ErrTooMuchWork) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if got, err := selectFrom(wide, `$..[?(@ == 1)]`); err != nil || got != "[]" {
		t.Errorf("one pass over a large answer: got %s and %v", got, err)
	}
}
