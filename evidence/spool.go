package evidence

import (
	"cmp"
	"io/fs"
	"os"
	"sync"

	"github.com/b3ubot/b3u/internal/sys/disk"
)

// A small blob can share the sync of a log in place of two of its own. It is spooled: held
// in memory, copied into the log ahead of the record that names it, and packed before the
// log's next anchor. So the log's tail and the folder together always have every blob.
const (
	spooledType = "blobs"
	maxSpooled  = 4 << 10
)

type spooled struct {
	Blobs [][]byte `json:"blobs"`
}

// spool is what a Blobs knows of the blobs that have no file of their own.
type spool struct {
	log, anchor string

	mu       sync.Mutex // guards all below
	owned    bool       // no other process adds to the log or the packs
	held     map[string][]byte
	heldSize int
	unlogged [][]byte

	looked  bool
	version fs.FileInfo // of the log, at that look
	index   map[string]packed
	unread  []string // the packs that are not in index yet
}

// OpenSpooledBlobs is OpenBlobs for a store whose small blobs may so far be only in a log,
// after its last record of type anchor.
func OpenSpooledBlobs(dir, log, anchor string) *Blobs {
	return &Blobs{dir: dir, spool: &spool{log: log, anchor: anchor}}
}

// StartSpool lets Spool take effect. It is for the writer of the store's log, who has called Pack if
// the log did not end with an anchor. From then on it must call Drain before it appends,
// and Pack before it appends an anchor.
func (b *Blobs) StartSpool() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.owned, b.looked, b.held, b.heldSize = true, false, nil, 0
}

// Spool is Put for a blob that need only be as durable as the log's next record.
func (b *Blobs) Spool(data []byte) (string, error) {
	b.mu.Lock()
	if !b.owned || len(data) > maxSpooled {
		b.mu.Unlock()
		return b.Put(data)
	}
	defer b.mu.Unlock()
	digest := Sum(data)
	if b.hold(digest, data) {
		b.unlogged = append(b.unlogged, b.held[digest])
	}
	if b.heldSize < packSize {
		return digest, nil
	}
	return digest, b.pack()
}

// Drain appends to the log what was spooled since the last call.
func (b *Blobs) Drain(log *Log) error {
	b.mu.Lock()
	blobs := b.unlogged
	b.unlogged = nil
	b.mu.Unlock()
	if len(blobs) == 0 {
		return nil
	}
	return log.Append(spooledType, spooled{blobs})
}

// Pack makes all that was spooled durable in the folder. Before StartSpool, that is what the log's
// last writer left.
func (b *Blobs) Pack() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.owned {
		if err := b.readLog(); err != nil {
			return err
		}
	}
	return b.pack()
}

func (b *Blobs) pack() error {
	path, err := b.writePack(b.held)
	if err != nil {
		return err
	}
	if path != "" && b.looked {
		b.unread = append([]string{path}, b.unread...)
	}
	b.held, b.heldSize, b.unlogged = nil, 0, nil
	return nil
}

// hold reports whether the blob is new.
func (s *spool) hold(digest string, data []byte) bool {
	if _, known := s.held[digest]; known {
		return false
	}
	if s.held == nil {
		s.held = map[string][]byte{}
	}
	s.held[digest], s.heldSize = append([]byte{}, data...), s.heldSize+len(data)+len(digest)
	return true
}

func (s *spool) readLog() error {
	tail, err := ReadTail(s.log, s.anchor)
	if err != nil {
		return err
	}
	s.held, s.heldSize = nil, 0
	for _, e := range tail.Entries {
		var record spooled
		if e.Type != spooledType {
			continue
		} else if err := e.Decode(&record); err != nil {
			return err
		}
		for _, data := range record.Blobs {
			s.hold(Sum(data), data)
		}
	}
	return nil
}

// look catches up with the writer. The log comes first, since blobs move from it to the folder.
func (b *Blobs) look() (err error) {
	if !b.owned && b.log != "" {
		if now, _ := os.Stat(b.log); !b.looked || !disk.SameVersion(now, b.version) {
			_ = b.readLog() // whoever opens the run reports damage
			b.version, b.looked = now, false
		}
	}
	if !b.looked || b.log == "" {
		b.index = map[string]packed{}
		b.unread, err = b.packs()
		b.looked = err == nil
	}
	return err
}

// indexNext reads one more pack. A newer one's copy of a blob stays.
func (b *Blobs) indexNext() error {
	index, err := readPack(b.unread[0])
	for digest, place := range index {
		if _, known := b.index[digest]; !known {
			b.index[digest] = place
		}
	}
	b.unread = b.unread[1:]
	return err
}

// getSmall finds a blob that is spooled or packed. It reads only as many packs as it must.
func (b *Blobs) getSmall(digest string) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, known := b.index[digest]; !known && b.held[digest] == nil {
		if err := b.look(); err != nil {
			return nil, err
		}
	}
	if data := b.held[digest]; data != nil {
		return append([]byte{}, data...), nil
	}
	var fault error
	place, known := b.index[digest]
	for ; !known && len(b.unread) > 0; place, known = b.index[digest] {
		fault = cmp.Or(b.indexNext(), fault)
	}
	if !known {
		return nil, cmp.Or(fault, fs.ErrNotExist)
	}
	data, err := place.read()
	if err != nil {
		b.index, b.looked = nil, false // a prune may have moved it
	} else if Sum(data) != digest {
		return nil, errDamaged(place.pack)
	}
	return data, err
}

// listSmall returns the digests of the blobs that are spooled or packed.
func (b *Blobs) listSmall() (digests []string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for err = b.look(); err == nil && len(b.unread) > 0; {
		err = b.indexNext()
	}
	for digest := range b.index {
		digests = append(digests, digest)
	}
	for digest := range b.held {
		digests = append(digests, digest)
	}
	return digests, err
}
