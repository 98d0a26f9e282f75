package dagmodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A byte that is not UTF-8 travels as this lone surrogate plus its value,
// because encoding/json would replace it and so change the evidence.
const rawByteBase = 0xDC00

var errNotEvidence = errors.New("evidence must be a JSON object of strings")

// MarshalJSON writes an object with the fields in order. A byte that is not
// UTF-8 is written as one of \udc80 to \udcff, which UnmarshalJSON reads back.
func (e Evidence) MarshalJSON() ([]byte, error) {
	size := len("{}")
	for _, f := range e {
		size += len(f.Key) + len(f.Value) + len(`"":"",`)
	}
	b := append(make([]byte, 0, size), '{')
	for i, f := range e {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendJSONString(append(appendJSONString(b, f.Key), ':'), f.Value)
	}
	return append(b, '}'), nil
}

func appendJSONString(b []byte, s string) []byte {
	b = append(b, '"')
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', s[0])
		case r < ' ':
			b = fmt.Appendf(b, `\u%04x`, r)
		case size > 1:
			b = append(b, s[:size]...)
		case r == utf8.RuneError:
			b = fmt.Appendf(b, `\u%04x`, rawByteBase+int(s[0]))
		default:
			b = append(b, s[0])
		}
		s = s[size:]
	}
	return append(b, '"')
}

// UnmarshalJSON reads an object of strings, keeping its order.
func (e *Evidence) UnmarshalJSON(data []byte) error {
	rest := strings.TrimSpace(string(data))
	if rest == "null" {
		return nil
	}
	if !json.Valid(data) || rest[0] != '{' {
		return errNotEvidence
	}
	const separators = ",: \t\r\n"
	var fields Evidence
	for rest = strings.TrimLeft(rest[1:], separators); rest != "}"; rest = strings.TrimLeft(rest, separators) {
		var f Field
		f.Key, rest = cutJSONString(rest)
		if rest = strings.TrimLeft(rest, separators); rest[0] != '"' {
			return errNotEvidence
		}
		f.Value, rest = cutJSONString(rest)
		fields = append(fields, f)
	}
	*e = fields
	return nil
}

// cutJSONString decodes the valid JSON string at the start of s.
func cutJSONString(s string) (value, rest string) {
	var b []byte
	for s = s[1:]; ; {
		i := strings.IndexAny(s, `"\`)
		if s[i] == '"' {
			return string(b) + s[:i], s[i+1:]
		}
		b, s = append(b, s[:i]...), s[i:]
		if short := strings.IndexByte(`"\/bfnrt`, s[1]); short >= 0 {
			b, s = append(b, "\"\\/\b\f\n\r\t"[short]), s[2:]
			continue
		}
		r, after := cutCodeUnit(s)
		if strings.HasPrefix(after, `\u`) {
			low, afterPair := cutCodeUnit(after)
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				r, after = pair, afterPair
			}
		}
		if raw := r - rawByteBase; utf8.RuneSelf <= raw && raw <= 0xFF {
			b = append(b, byte(raw))
		} else {
			b = utf8.AppendRune(b, r)
		}
		s = after
	}
}

// cutCodeUnit decodes the valid \uXXXX at the start of s.
func cutCodeUnit(s string) (rune, string) {
	unit, _ := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit), s[6:]
}
