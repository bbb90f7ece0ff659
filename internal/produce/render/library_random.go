package render

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	bcryptWork Work = 60
	// scryptWork is for derivePassword, which also takes 32 MiB while it runs.
	scryptWork  Work = 250
	rsa2048Work Work = 150
	rsa4096Work Work = 1800
	dsaWork     Work = 4000
	// randomByteCost is how many bytes a random one counts for, as each is drawn by itself.
	randomByteCost = 256
)

func randomText(c *Call, _ int) (string, error) {
	if err := c.run.charge(countIn(c.args[0]) * randomByteCost); err != nil {
		return "", err
	}
	return c.Random(0, c.sprig)
}

func randomUUID(c *Call) (string, error) { return c.Random(0, c.sprig) }

func shuffle(c *Call, text string) (string, error) {
	if err := c.run.charge(len(text) * elementSize); err != nil {
		return "", err
	}
	return c.Random(0, c.sprig)
}

func encryptAES(c *Call, _, _ string) (string, error) { return c.Random(0, c.sprig) }

func randomInt(c *Call, from, to int) (int, error) {
	result, err := c.Random(0, func() (string, error) {
		return strconv.Itoa(sprigFunctions["randInt"].(func(int, int) int)(from, to)), nil
	})
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(result)
}

// bcryptLeniently uses a hash of the password that the Secret already has, as after a takeover.
func bcryptLeniently(c *Call, password string) (string, error) {
	hash := sprigFunctions["bcrypt"].(func(string) string)
	if len(password) > bcryptMaxInput {
		c.WarnOfErrorAsResult(fmt.Sprintf("bcrypt takes at most %d bytes", bcryptMaxInput))
		return hash(password), nil
	}
	return c.Random(bcryptWork, func() (string, error) {
		if published := c.run.publishedHash(password); published != nil {
			return string(published), nil
		}
		if err := c.run.proceed(true); err != nil {
			return "", err
		}
		return hash(password), nil
	})
}

func htpasswdLeniently(c *Call, user, password string) (string, error) {
	if strings.Contains(user, ":") {
		c.WarnOfErrorAsResult("the user's name has a colon")
		return c.sprig()
	}
	hash, err := bcryptLeniently(c, password)
	return user + ":" + hash, err
}

func generatePrivateKey(c *Call, kind string) (string, error) {
	work, isKnown := map[string]Work{"": rsa4096Work, "rsa": rsa4096Work, "dsa": dsaWork, "ecdsa": 1, "ed25519": 1}[kind]
	if !isKnown {
		c.WarnOfErrorAsResult("the type is none of rsa, dsa, ecdsa and ed25519")
		return c.sprig()
	}
	return c.Random(work, c.sprig)
}

func derivePassword(c *Call, _ uint32, kind, _, _, _ string) (string, error) {
	if !slices.Contains([]string{"maximum", "long", "medium", "short", "basic", "pin"}, kind) {
		c.WarnOfErrorAsResult("the type is none of maximum, long, medium, short, basic and pin")
		return c.sprig()
	}
	return c.Costly(scryptWork, c.sprig)
}

const buildCustomCert = "buildCustomCert"

// certificateFunction returns one of Sprig's functions that give a certificate with its key. Sprig does not export their type.
func certificateFunction(name string) any {
	signature := reflect.TypeOf(sprigFunctions[name])
	parameters := append([]reflect.Type{reflect.TypeFor[*Call]()}, slices.Collect(signature.Ins())...)
	withCall := reflect.FuncOf(parameters, slices.Collect(signature.Outs()), false)
	return reflect.MakeFunc(withCall, func(args []reflect.Value) []reflect.Value {
		kept, err := args[0].Interface().(*Call).certificate()
		result := reflect.New(signature.Out(0)).Elem()
		result.FieldByName("Cert").SetString(kept.certificate)
		result.FieldByName("Key").SetString(kept.key)
		return []reflect.Value{result, reflect.ValueOf(&err).Elem()}
	}).Interface()
}

// keptCertificate is made again from renewAt on, or keeping it would let it expire. Zero means never.
type keptCertificate struct {
	renewAt          int64
	certificate, key string
}

func (k keptCertificate) encode() string {
	return fmt.Sprintf("%d %d\n%s%s", k.renewAt, len(k.certificate), k.certificate, k.key)
}

func decodeCertificate(text string) (kept keptCertificate, isValid bool) {
	header, both, _ := strings.Cut(text, "\n")
	var length int
	if _, err := fmt.Sscanf(header, "%d %d", &kept.renewAt, &length); err != nil || length < 0 || length > len(both) {
		return keptCertificate{}, false
	}
	kept.certificate, kept.key = both[:length], both[length:]
	return kept, true
}

func (c *Call) certificate() (keptCertificate, error) {
	if blank := c.run.salts.blank; blank != "" {
		return keptCertificate{certificate: blank, key: blank}, nil
	}
	work, err := c.certificateWork()
	if err != nil {
		return keptCertificate{}, err
	}
	id := idOf(c.digest())
	if c.name != buildCustomCert {
		id = c.randomID()
	}
	isStale := func(text string) bool {
		kept, isValid := decodeCertificate(text)
		return !isValid || kept.renewAt != 0 && c.clock().Unix() >= kept.renewAt
	}
	text, err := c.keep(id, work, isStale, func() (string, error) {
		results := reflect.ValueOf(sprigFunctions[c.name]).Call(c.args)
		if !results[1].IsNil() {
			return "", results[1].Interface().(error)
		}
		return keptCertificate{c.renewalTime(), results[0].FieldByName("Cert").String(), results[0].FieldByName("Key").String()}.encode(), nil
	})
	kept, _ := decodeCertificate(text)
	return kept, err
}

// renewalTime is after two thirds of the days for which a new certificate is valid, which are the only number among the arguments.
func (c *Call) renewalTime() int64 {
	const twoThirdsOfADay = int64(16 * time.Hour / time.Second)
	for _, arg := range c.args {
		if arg.CanInt() && arg.Int() > 0 {
			return c.clock().Unix() + int64(countIn(arg))*twoThirdsOfADay
		}
	}
	return 0
}

// certificateWork also refuses a key that is too large to be parsed.
func (c *Call) certificateWork() (Work, error) {
	var total Work
	var keys []string
	switch last := c.args[len(c.args)-1]; {
	case c.name == buildCustomCert:
		key, _ := base64.StdEncoding.DecodeString(last.String()) // Sprig reports the error.
		keys = append(keys, string(key))
	case strings.HasSuffix(c.name, "WithKey"):
		keys = append(keys, last.String())
	default:
		total = rsa2048Work
	}
	for _, arg := range c.args {
		if arg.Kind() == reflect.Struct {
			keys = append(keys, arg.FieldByName("Key").String())
		}
	}
	for _, key := range keys {
		if err := c.ChargeForPEM(key); err != nil {
			return 0, err
		}
		block, _ := pem.Decode([]byte(key))
		if block == nil {
			return 0, safeError("the private key is not PEM")
		}
		work, err := KeyWork(len(block.Bytes))
		if err != nil {
			return 0, err
		}
		total += work
	}
	return total, nil
}
