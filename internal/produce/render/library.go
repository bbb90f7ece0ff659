package render

import (
	"fmt"
	"strings"
	"text/template"
)

// withheld has the functions of Sprig that no Language offers, and why.
var withheld = map[string]string{
	"env":           "reads the controller's environment",
	"expandenv":     "reads the controller's environment",
	"getHostByName": "calls the network",
}

// library returns all other functions of Sprig, and those of Go's that make text. Each is named here, so
// that one which a later Sprig adds is not offered until someone has worked out what it can cost.
func library() map[string]Function {
	functions := map[string]Function{}
	add := func(f Function, names string) {
		for name := range strings.FieldsSeq(names) {
			named := f
			if named.Do == nil {
				named.Do = sprigFunctions[name]
			}
			functions[name] = named
		}
	}

	// The work and the result of these are within a small multiple of their arguments.
	add(Function{}, `hello abbrev abbrevboth trunc trim upper lower title untitle substr trimSuffix trimPrefix nospace initials
		swapcase snakecase camelcase kebabcase wrap contains hasPrefix hasSuffix plural sha1sum sha256sum sha512sum adler32sum
		atoi int64 int float64 toDecimal add1 add sub div mod mul biggest max min maxf minf ceil floor round
		base dir clean ext isAbs osBase osClean osDir osExt osIsAbs b32enc regexQuoteMeta urlJoin sortAlpha has mustHas deepEqual
		duration toDate unixEpoch dateModify date_modify`)
	add(Function{IsLossless: true}, "b64enc squote cat toString toStrings")
	add(Function{Failure: "the text is not a time of that layout"}, "mustToDate")
	add(Function{Failure: "the first argument is not a duration"}, "mustDateModify must_date_modify")
	add(Function{Failure: "the argument is not a URL"}, "urlParse")
	add(Function{Failure: "the text was not made by encryptAES with that password"}, "decryptAES")
	add(Function{Failure: "the template has called fail"}, "fail")

	// These never look into the items of a list or a dictionary.
	add(Function{reach: takesItem}, `get set unset hasKey dig first mustFirst last mustLast default empty coalesce all any ternary
		typeOf typeIs typeIsLike kindOf kindIs`)
	add(Function{reach: copiesItems}, `list tuple append push mustAppend mustPush prepend mustPrepend rest mustRest initial mustInitial
		reverse mustReverse compact mustCompact concat chunk mustChunk`)
	add(Function{reach: copiesItems, before: chargeForNames}, "dict")
	add(Function{reach: takesItem, before: chargeForPositions}, "slice mustSlice")
	add(Function{IsLossless: true}, "pick omit")
	add(Function{IsLossless: true, before: chargeForPluck}, "pluck")
	// Sprig gives these in a random order, which would change the Secret at each rendering.
	add(Function{Do: keysInOrder, IsLossless: true}, "keys")
	add(Function{Do: valuesInOrder, IsLossless: true}, "values")

	// These allocate or loop by an argument.
	add(Function{before: chargeForRepeat}, "repeat")
	add(Function{before: chargeForReplace}, "replace")
	add(Function{before: chargeForWrap}, "wrapWith")
	add(Function{before: chargeForIndent, IsLossless: true}, "indent nindent")
	add(Function{before: chargeForEncoding, IsLossless: true}, "quote")
	add(Function{before: chargeForJoin, IsLossless: true}, "join")
	add(Function{before: chargeForSplit}, "split splitList")
	add(Function{before: chargeForSplitN}, "splitn")
	add(Function{before: chargeForTrim}, "trimAll trimall")
	add(Function{before: chargeForEachPair}, "uniq mustUniq without mustWithout")
	add(Function{before: chargeForUntil}, "until")
	add(Function{before: chargeForUntilStep}, "untilStep")
	add(Function{before: chargeForSeq}, "seq")
	add(Function{before: chargeForDecimals}, "add1f addf subf divf mulf")
	add(Function{before: chargeForEachElement, IsLossless: true}, "deepCopy mustDeepCopy")
	add(Function{before: chargeForVersions, Failure: "an argument is not a semantic version, or not a constraint on one"}, "semver semverCompare")
	add(Function{Do: mergeSafely, IsLossless: true, changesNested: true}, "merge mergeOverwrite mustMerge mustMergeOverwrite")

	const notRE2 = "its first argument is not a regular expression of RE2"
	add(Function{before: chargeForFirstMatch, Failure: notRE2}, "regexMatch mustRegexMatch regexFind mustRegexFind")
	add(Function{before: chargeForAllMatches, Failure: notRE2}, `regexFindAll mustRegexFindAll regexSplit mustRegexSplit
		regexReplaceAll mustRegexReplaceAll regexReplaceAllLiteral mustRegexReplaceAllLiteral`)

	// These hide a failure in their result, so they warn of it.
	add(Function{Do: decodeLeniently}, "b64dec b32dec")
	add(Function{Do: fromJSONLeniently}, "fromJson")
	add(Function{before: chargeForJSON, Failure: "the argument is not JSON"}, "mustFromJson")
	add(Function{Do: toJSONLeniently, IsLossless: true}, "toJson toPrettyJson toRawJson mustToJson mustToPrettyJson mustToRawJson")

	// The results of these are kept.
	add(Function{Do: randomText, IsRandom: true}, "randAlphaNum randAlpha randAscii randNumeric randBytes")
	add(Function{Do: randomInt, IsRandom: true}, "randInt")
	add(Function{Do: randomUUID, IsRandom: true}, "uuidv4")
	add(Function{Do: shuffle, IsRandom: true}, "shuffle")
	add(Function{Do: encryptAES, IsRandom: true}, "encryptAES")
	add(Function{Do: bcryptLeniently, IsRandom: true}, "bcrypt")
	add(Function{Do: htpasswdLeniently, IsRandom: true}, "htpasswd")
	add(Function{Do: generatePrivateKey, IsRandom: true}, "genPrivateKey")
	add(Function{Do: derivePassword}, "derivePassword")
	for _, name := range []string{"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey"} {
		add(Function{Do: certificateFunction(name), IsRandom: true, Failure: "a key, an IP address or a name among its arguments is not valid"}, name)
	}
	add(Function{Do: certificateFunction(buildCustomCert), Failure: "it needs a certificate and a private key, each as PEM in base64"}, buildCustomCert)

	// These read the clock, or do so when they are not given a time.
	add(Function{Do: (*Call).instant, readsClock: true}, "now")
	add(Function{Do: date, readsClock: true}, "date")
	add(Function{Do: dateInZone, readsClock: true}, "dateInZone date_in_zone")
	add(Function{Do: htmlDate, readsClock: true}, "htmlDate")
	add(Function{Do: htmlDateInZone, readsClock: true}, "htmlDateInZone")
	add(Function{Do: ago, readsClock: true}, "ago")
	add(Function{Do: durationRound, readsClock: true}, "durationRound")

	add(Function{Do: fmt.Sprint, IsLossless: true}, "print")
	add(Function{Do: fmt.Sprintln, IsLossless: true}, "println")
	add(Function{Do: fmt.Sprintf, before: chargeForFormat, IsLossless: true}, "printf")
	add(Function{Do: template.HTMLEscaper, before: chargeForEncoding, IsLossless: true}, "html")
	add(Function{Do: template.JSEscaper, before: chargeForEncoding, IsLossless: true}, "js")
	add(Function{Do: template.URLQueryEscaper, before: chargeForEncoding, IsLossless: true}, "urlquery")
	return functions
}
