package gcptest

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/protobuf/proto"
)

const maxPage = 25000

func (s *Server) listSecrets(r request) (proto.Message, *Failure) {
	var all []*pb.Secret
	for _, name := range slices.Sorted(maps.Keys(s.secrets)) {
		if strings.HasPrefix(name, r.name+"/") {
			all = append(all, s.secrets[name].meta)
		}
	}
	// Google gives the newest first.
	slices.SortStableFunc(all, func(a, b *pb.Secret) int { return b.GetCreateTime().AsTime().Compare(a.GetCreateTime().AsTime()) })
	items, next, f := page(r, all, func(meta *pb.Secret, field string) (string, bool) {
		if label, ok := strings.CutPrefix(field, "labels."); ok {
			return meta.Labels[label], true
		}
		return meta.Name, field == "name"
	})
	return &pb.ListSecretsResponse{Secrets: items, NextPageToken: next}, f
}

func (s *Server) listVersions(r request) (proto.Message, *Failure) {
	found, f := s.find(r)
	if f != nil {
		return nil, f
	}
	var all []*pb.SecretVersion
	for _, v := range slices.Backward(found.versions) {
		all = append(all, v.meta)
	}
	items, next, f := page(r, all, func(meta *pb.SecretVersion, field string) (string, bool) {
		return meta.State.String(), field == "state"
	})
	return &pb.ListSecretVersionsResponse{Versions: items, NextPageToken: next}, f
}

// page filters and cuts a list. Of the filter language it knows field:part, in either
// case, and field=whole, joined by AND.
func page[T any](r request, all []T, get func(item T, field string) (string, bool)) (items []T, next string, _ *Failure) {
	for _, item := range all {
		keep := true
		for term := range strings.FieldsSeq(strings.ReplaceAll(r.FormValue("filter"), " AND ", " ")) {
			at := strings.IndexAny(term, ":=")
			value, known := get(item, term[:max(at, 0)])
			if !known {
				return nil, "", invalid("Invalid filter [%s].", term)
			}
			keep = keep && (value == term[at+1:] || term[at] == ':' && strings.Contains(strings.ToLower(value), strings.ToLower(term[at+1:])))
		}
		if keep {
			items = append(items, item)
		}
	}
	start, err := strconv.Atoi(cmp.Or(r.FormValue("pageToken"), "0"))
	if err != nil || start < 0 || start > len(items) {
		return nil, "", invalid("Invalid page token.")
	}
	size, _ := strconv.Atoi(r.FormValue("pageSize"))
	if size <= 0 || size > maxPage {
		size = maxPage
	}
	if end := start + size; end < len(items) {
		return items[start:end], strconv.Itoa(end), nil
	}
	return items[start:], "", nil
}
