package store

import "keyward.dev/keyward/internal/base/sensitive"

// rawField holds a raw payload in a service that stores nothing but objects.
const rawField = "value"

// AsObject returns what a service that stores nothing but objects holds for p.
func (p Payload) AsObject() (sensitive.Value, error) {
	if !p.Object {
		return ObjectOf(sensitive.Data{rawField: p.Bytes}).Bytes, nil
	}
	object, err := parseObject[any](p.Bytes)
	if err != nil {
		return sensitive.Value{}, err
	}
	return encode(object), nil
}

// VersionOfObject is the inverse of AsObject.
func VersionOfObject(id string, stored sensitive.Value) (Version, error) {
	object, err := parseObject[any](stored)
	if err != nil {
		return Version{}, err
	}
	v := Version{ID: id, Payload: Payload{Bytes: encode(object), Object: true}}
	if _, raw := object[rawField]; !raw || len(object) > 1 {
		return v, nil
	}
	data, err := v.Properties()
	return Version{ID: id, Payload: Payload{Bytes: data[rawField]}, Fields: v.Payload.Bytes}, err
}

// holds reports whether writing p would give the same as v.
func (v Version) holds(p Payload) bool {
	if !p.Object || !v.Payload.Object && v.Fields.Len() == 0 {
		return v.Payload.Bytes.Equal(p.Bytes)
	}
	// The service keeps the object, but not its spelling.
	object, err := p.AsObject()
	return err == nil && v.object().Equal(object)
}
