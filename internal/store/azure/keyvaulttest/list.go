package keyvaulttest

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const pageSize = 25

type page struct {
	Value    []bundle `json:"value"`
	NextLink *string  `json:"nextLink"`
}

// listSecrets gives the current version's metadata, but not its ID.
func (v *Vault) listSecrets(r *http.Request) (any, *failure) {
	items := []bundle{}
	for _, s := range v.secrets {
		if s.phase == live {
			item := v.bundleOf(s, s.current())
			item.ID = v.URL + "/secrets/" + s.name
			items = append(items, item)
		}
	}
	return v.pageOf(r, items)
}

// listVersions gives an empty list for a secret that does not exist.
func (v *Vault) listVersions(r *http.Request) (any, *failure) {
	items := []bundle{}
	if s := v.find(r, live); s != nil {
		for _, version := range s.versions {
			items = append(items, v.bundleOf(s, version))
		}
	}
	return v.pageOf(r, items)
}

// pageOf sorts by ID, which for versions is no order of age.
func (v *Vault) pageOf(r *http.Request, items []bundle) (any, *failure) {
	slices.SortFunc(items, func(a, b bundle) int { return strings.Compare(a.ID, b.ID) })
	query, start := r.URL.Query(), uint64(0)
	if query.Has("$skiptoken") {
		var err error
		if start, err = strconv.ParseUint(query.Get("$skiptoken"), 10, 31); err != nil {
			return nil, badParameter
		}
	}
	rest := items[min(int(start), len(items)):]
	if len(rest) <= pageSize {
		return page{Value: rest}, nil
	}
	link := fmt.Sprintf("%s:443%s?api-version=%s&$skiptoken=%d&maxresults=%d", v.URL, r.URL.Path, url.QueryEscape(query.Get("api-version")), start+pageSize, pageSize)
	return page{Value: rest[:pageSize], NextLink: &link}, nil
}
