package nodes

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/internal/sys/proc"
)

const (
	outputPrefix = "out."
	// A longer value is stored as a blob, and its evidence is this mark and a digest.
	longestOutput = 256
	blobMark      = "blob:"
)

func (s store) appendOutputs(to dagmodel.Evidence, outputs []tools.Output) (dagmodel.Evidence, error) {
	for _, out := range outputs {
		f := dagmodel.Field{Key: outputPrefix + out.Name, Value: out.Value}
		if _, looksLikeBlob := longOutput(f); looksLikeBlob || len(f.Value) > longestOutput {
			digest, err := s.blobs.Put([]byte(f.Value))
			if err != nil {
				return to, err
			}
			f.Value = blobMark + digest
		}
		to = append(to, f)
	}
	return to, nil
}

func longOutput(f dagmodel.Field) (digest string, long bool) {
	if !strings.HasPrefix(f.Key, outputPrefix) {
		return "", false
	}
	return strings.CutPrefix(f.Value, blobMark)
}

// outputs reads the values of outputs. One that holds a secret is masked in the
// evidence, and its real value is known only to the executor that saw it made.
type outputs struct {
	store
	unmasked sync.Map // by maskedOutput
}

type maskedOutput struct{ node, key, masked string }

// errMasked is behind the error for an output whose real value is gone.
var errMasked = errors.New("holds the value of a secret variable, so only a masked copy was stored, and that is not handed on")

// save stores a node's outputs, and appends their evidence.
func (o *outputs) save(to dagmodel.Evidence, n *dag.Node, made []tools.Output, unmasked map[string]string) (dagmodel.Evidence, error) {
	for _, out := range made {
		if value, known := unmasked[out.Name]; known && strings.Contains(out.Value, proc.MaskText) {
			o.unmasked.Store(maskedOutput{n.ID, outputPrefix + out.Name, out.Value}, value)
		}
	}
	return o.appendOutputs(to, made)
}

// stored returns the value of a field as it was stored, so with secrets masked.
func (s store) stored(f dagmodel.Field) (string, error) {
	digest, long := longOutput(f)
	if !long {
		return f.Value, nil
	} else if s.blobs == nil {
		return "", errors.New("a long value is read only in a run")
	}
	value, err := s.blobs.Get(digest)
	return string(value), err
}

// value returns what a field of n's evidence stands for.
func (o *outputs) value(n *dag.Node, f dagmodel.Field) (string, error) {
	value, err := o.stored(f)
	if err != nil {
		return "", missing(n, err)
	}
	if !strings.HasPrefix(f.Key, outputPrefix) || !strings.Contains(value, proc.MaskText) {
		return value, nil
	}
	if whole, known := o.unmasked.Load(maskedOutput{n.ID, f.Key, value}); known {
		return whole.(string), nil
	}
	return "", fmt.Errorf("%s.%s %w. Keep the secret out of the output, or reset %[1]s and let one execute run both nodes (--wait stays for a gate)", n.ID, f.Key, errMasked)
}

// Value returns an output of n in full, and whether n has set it. One that was masked is refused.
func (r *Reader) Value(n *dag.Node, name string) (value string, set bool, err error) {
	for _, f := range r.state.Evidence(n) {
		if f.Key != outputPrefix+name {
			continue
		}
		if value, err = r.store.stored(f); err == nil && strings.Contains(value, proc.MaskText) {
			return "", true, fmt.Errorf("%s.%s %w; keep the secret out of the output", n.ID, f.Key, errMasked)
		}
		return value, true, missing(n, err)
	}
	return "", false, nil
}
