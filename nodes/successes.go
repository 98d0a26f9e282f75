package nodes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/repo/tree"
	"github.com/b3ubot/b3u/internal/sys/disk"
)

// success is what a node with `inputs` last succeeded on, and with what result. It
// outlives the node's evidence, and so a failure or a new run.
type success struct {
	// Evidence has no @key if the key could not vouch for the result.
	Evidence dagmodel.Evidence `json:"evidence"`
	// Parts are checksums of content.parts, and Files and Outputs encoded snapshots.
	// They are for saying what has changed.
	Parts   [3]uint32 `json:"parts"`
	Files   []byte    `json:"files"`
	Outputs []byte    `json:"outputs"`
	// Values are its parameters, as NAME=value.
	Values []string `json:"values,omitempty"`
	// Saved lists the inputs that were written while it ran.
	Saved []string `json:"saved,omitempty"`
	// Foreign lists the files among its outputs that it has never written.
	Foreign []string `json:"foreign,omitempty"`
	// Rerun is the id of the reset that forced this run.
	Rerun string `json:"rerun,omitempty"`
}

func (c content) success(e dagmodel.Evidence, rerun string) *success {
	s := &success{Evidence: e, Files: c.files.Encode(), Outputs: c.outputs.Encode(), Values: c.values, Rerun: rerun}
	for i, part := range c.parts {
		s.Parts[i] = crc32.ChecksumIEEE(part)
	}
	return s
}

// made returns the outputs that are the node's own work.
func (s *success) made() *tree.Snapshot {
	return snapshot(s.Outputs).Filter(func(e *tree.Entry) bool {
		_, foreign := slices.BinarySearch(s.Foreign, e.Path)
		return !foreign
	})
}

// foreign returns those of the named outputs that the node has not made before.
func (s *success) foreign(names []string, now *tree.Snapshot) []string {
	if len(names) == 0 {
		return nil
	}
	made := s.made()
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		last := made.Find(name)
		return last != nil && last.Sum == now.Find(name).Sum
	})
}

// snapshot gives no file for a list that cannot be read.
func snapshot(encoded []byte) *tree.Snapshot {
	if files, err := tree.Decode(encoded); err == nil {
		return files
	}
	return noFiles
}

// successes is a file with a line for each success: the node's id, a checksum and JSON.
// A node's last line counts. The file is kept out of the journal, whose every checkpoint
// would repeat it, and losing it only makes nodes run again. It is safe for concurrent use.
type successes struct {
	path string

	mu     sync.Mutex
	last   map[string][]byte // each node's line; nil until the file is read
	size   int
	torn   bool // the file ends in part of a line
	writer disk.File
}

func (s *successes) load() {
	if s.last != nil {
		return
	}
	data, _ := os.ReadFile(s.path) // none is known then
	s.last, s.size = make(map[string][]byte, bytes.Count(data, []byte("\n"))), len(data)
	for line := range bytes.Lines(data) {
		id, _, _ := bytes.Cut(line, []byte(" "))
		s.last[string(id)], s.torn = line, !bytes.HasSuffix(line, []byte("\n"))
	}
}

// of returns an empty success if the node has none, or its line is damaged.
func (s *successes) of(id string) *success {
	s.mu.Lock()
	s.load()
	line := s.last[id]
	s.mu.Unlock()
	var last success
	if brace := bytes.IndexByte(line, '{'); brace >= 0 && bytes.Equal(line, successLine(id, bytes.TrimSpace(line[brace:]))) {
		_ = json.Unmarshal(line[brace:], &last) // the checksum vouches for it
	}
	return &last
}

func successLine(id string, body []byte) []byte {
	return fmt.Appendf(nil, "%s %08x %s\n", id, crc32.ChecksumIEEE(body), body)
}

// add syncs only if durable is set.
func (s *successes) add(id string, last *success, durable bool) error {
	body, err := json.Marshal(last)
	if err != nil {
		return err
	}
	line := successLine(id, body)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.load(); s.writer == nil {
		if s.writer, err = disk.For(s.path).OpenFile(s.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err != nil {
			return err
		}
	}
	s.last[id], s.size = line, s.size+len(line)
	if s.torn {
		line = append([]byte("\n"), line...)
	}
	_, err = s.writer.Write(line)
	if s.torn = err != nil; err == nil && durable {
		err = s.writer.Sync()
	}
	return err
}

// close rewrites a file that is mostly superseded lines, keeping the nodes that exist.
func (s *successes) close(exists func(id string) bool) error {
	if s.writer == nil {
		return nil
	}
	err := s.writer.Close()
	s.writer = nil
	size := 0
	for id, line := range s.last {
		if exists(id) && bytes.HasSuffix(line, []byte("\n")) {
			size += len(line)
		} else {
			delete(s.last, id)
		}
	}
	if err != nil || s.size < 2*size+64<<10 {
		return err
	}
	return evidence.WriteFile(s.path, bytes.Join(slices.Collect(maps.Values(s.last)), nil), 0o644)
}
