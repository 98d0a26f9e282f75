package evidence

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"
)

const (
	formatVersion = 1
	maxRecord     = 256 << 20

	hashOpen   = `{"hash":"`
	hashLen    = 2 * sha256.Size
	sealedFrom = len(hashOpen) + hashLen + len(`",`)
)

// Entry is one record as it was read from a log.
type Entry struct {
	Offset int64 // where the record starts in the file
	Chain  string
	Seq    int64 // from 1 in each chain
	Time   time.Time
	Type   string
	Line   []byte // the whole JSON object, without its line end

	hash, prev string
}

// Decode reads the record's fields into v, as json.Unmarshal does.
func (e Entry) Decode(v any) error { return json.Unmarshal(e.Line, v) }

// DamageError names the first record of a log that cannot be trusted.
type DamageError struct {
	Path   string
	Offset int64
	Cause  string
}

// Error names the file, the offset and the cause.
func (e *DamageError) Error() string {
	return fmt.Sprintf("%s: the record at byte offset %d is damaged: %s", e.Path, e.Offset, e.Cause)
}

// chain is the writing end of one hash chain.
type chain struct {
	id   string
	seq  int64
	head string
}

func newChain() chain {
	var id [8]byte
	rand.Read(id[:])
	return chain{id: hex.EncodeToString(id[:])}
}

// encodeBody returns body's fields as a JSON object.
func encodeBody(body any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(body); err != nil {
		return nil, err
	}
	object := bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
	if object[0] != '{' {
		return nil, fmt.Errorf("a record must be a JSON object, not %T", body)
	}
	if len(object) > maxRecord {
		return nil, fmt.Errorf("a record of %d bytes is over the limit of %d MiB", len(object), maxRecord>>20)
	}
	return object, nil
}

// seal appends the chain's next line to dst.
func (c *chain) seal(dst []byte, typ string, object []byte) []byte {
	c.seq++
	start := len(dst)
	dst = append(dst, hashOpen...)
	dst = append(dst, make([]byte, hashLen)...)
	dst = append(append(dst, `","prev":"`...), c.head...)
	dst = strconv.AppendInt(append(dst, `","v":`...), formatVersion, 10)
	dst = append(append(dst, `,"chain":"`...), c.id...)
	dst = strconv.AppendInt(append(dst, `","seq":`...), c.seq, 10)
	dst = time.Now().UTC().AppendFormat(append(dst, `,"time":"`...), time.RFC3339Nano)
	dst = strconv.AppendQuote(append(dst, `","type":`...), typ)
	if len(object) > len("{}") {
		dst = append(dst, ',')
	}
	dst = append(dst, object[1:]...)
	sum := sha256.Sum256(dst[start+sealedFrom:])
	hash := dst[start+len(hashOpen):][:hashLen]
	hex.Encode(hash, sum[:])
	c.head = string(hash)
	return append(dst, '\n')
}

// unseal checks a line against its hash and reads its fixed head. The body is
// left as it is, so that checking a log costs little more than hashing it.
func unseal(line []byte, offset int64) (Entry, error) {
	if len(line) < sealedFrom || !bytes.HasPrefix(line, []byte(hashOpen)) || string(line[sealedFrom-2:sealedFrom]) != `",` {
		return Entry{}, errors.New("it does not start as a record does")
	}
	sum := sha256.Sum256(line[sealedFrom:])
	e := Entry{Offset: offset, Line: line, hash: hex.EncodeToString(sum[:])}
	if e.hash != string(line[len(hashOpen):][:hashLen]) {
		return Entry{}, errors.New("its content does not match its hash")
	}
	rest, whole := line[sealedFrom:], true
	field := func(open, end string) string {
		after, opened := bytes.CutPrefix(rest, []byte(open))
		value, after, ended := bytes.Cut(after, []byte(end))
		rest, whole = after, whole && opened && ended
		return string(value)
	}
	e.prev = field(`"prev":"`, `",`)
	if v := field(`"v":`, `,`); whole && v != strconv.Itoa(formatVersion) {
		return Entry{}, fmt.Errorf("it has format version %s, and this b3u reads version %d; upgrade b3u", v, formatVersion)
	}
	var seqErr, timeErr error
	e.Chain = field(`"chain":"`, `",`)
	e.Seq, seqErr = strconv.ParseInt(field(`"seq":`, `,`), 10, 64)
	e.Time, timeErr = time.Parse(time.RFC3339Nano, field(`"time":"`, `",`))
	e.Type = field(`"type":"`, `"`)
	if !whole || seqErr != nil || timeErr != nil {
		return Entry{}, errors.New("its head is malformed")
	}
	return e, nil
}

const brokenChain = "it does not follow the record before it in its chain, which is missing or was changed"
