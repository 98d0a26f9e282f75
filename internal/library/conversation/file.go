package conversation

import (
	"errors"
	"maps"
	"os"
	"path/filepath"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/sys/disk"
)

// File is the journal of a conversation outside any graph, such as a draft's. It has a
// folder of its own, which the same command finds again after a crash.
type File struct {
	// Observe, if set, sees each fact once it is durable.
	Observe func(fact map[string]string)

	dir   string
	notes map[string]string
	tail  *evidence.Tail
	log   *evidence.Log // nil until there is something to record
}

type fileRecord struct {
	Notes map[string]string `json:"notes"`
}

const (
	fileRecordType = "noted"
	noAnchor       = "none" // no record has this type, so the whole journal is read
)

// OpenFile reads what an earlier conversation left in dir. A damaged journal costs only
// its replies, which the egress trail has too, so it makes way for a new one.
func OpenFile(dir string) (*File, error) {
	f, path := &File{dir: dir, notes: map[string]string{}}, filepath.Join(dir, "journal.jsonl")
	var err error
	if f.tail, err = evidence.ReadTail(path, noAnchor); err != nil {
		if err = os.RemoveAll(dir); err == nil {
			f.tail, err = evidence.ReadTail(path, noAnchor)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, entry := range f.tail.Entries {
		var record fileRecord
		_ = entry.Decode(&record) // its hash has been checked
		maps.Copy(f.notes, record.Notes)
	}
	return f, nil
}

// Log returns the Log that the file keeps.
func (f *File) Log() Log {
	return Log{Journal: f, Blobs: evidence.OpenBlobs(filepath.Join(f.dir, "blobs")), SpentNote: "spent"}
}

// Note implements Journal.
func (f *File) Note(key string) string { return f.notes[key] }

// Record implements Journal.
func (f *File) Record(notes, fact map[string]string) (err error) {
	if f.log == nil {
		if err = disk.MkdirAll(f.dir, 0o755); err == nil {
			f.log, err = f.tail.Continue()
		}
	}
	if err == nil {
		err = f.log.Append(fileRecordType, fileRecord{notes})
	}
	if err == nil {
		err = f.log.Sync()
	}
	if maps.Copy(f.notes, notes); err == nil && f.Observe != nil {
		f.Observe(fact)
	}
	return err
}

// Close ends the use of the file. Unless keep is set, the next conversation starts anew.
func (f *File) Close(keep bool) (err error) {
	if f.log != nil {
		err = f.log.Close()
	}
	if !keep {
		err = errors.Join(err, os.RemoveAll(f.dir))
	}
	return err
}
