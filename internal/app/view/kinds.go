package view

import (
	"errors"
	"os"
	"slices"

	"github.com/agnivade/levenshtein"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Read is runfile.Read for every command that runs nothing. It also reads a graph that
// another program has run with kinds of its own.
func Read(place runfile.Place) (*runfile.Snapshot, error) {
	s, err := runfile.Read(place, nodes.Kinds())
	if err == nil {
		return s, nil
	}
	source, readErr := place.StateFile().Source()
	file, parseErr := dagmodel.Parse(place.Path, source)
	if errors.Join(readErr, parseErr) != nil {
		return nil, err
	}
	_, noJournal := os.Stat(place.Journal())
	hasRun, ran := noJournal == nil, map[string]bool{}
	for _, n := range file.Nodes {
		if len(n.Evidence()) > 0 {
			hasRun, ran[n.Kind] = true, true
		}
	}
	others := slices.DeleteFunc(StandIns(file), func(k scheduler.Kind) bool { return !ran[k.Name] && (!hasRun || mistyped(k.Name)) })
	if len(others) == 0 {
		return nil, err
	}
	return runfile.Read(place, append(nodes.Kinds(), others...))
}

func mistyped(kind string) bool {
	return kind == "graph" || slices.ContainsFunc(nodes.Kinds(), func(k scheduler.Kind) bool { return levenshtein.ComputeDistance(kind, k.Name) <= 2 })
}

// StandIns returns a kind for each in the file that is not among the five. It takes the
// keys that its nodes have, as text.
func StandIns(file *dagmodel.File) (others []scheduler.Kind) {
	index := map[string]int{}
	for _, k := range nodes.Kinds() {
		index[k.Name] = -1
	}
	for _, n := range file.Nodes {
		i, known := index[n.Kind]
		if !known {
			i, index[n.Kind] = len(others), len(others)
			others = append(others, scheduler.Kind{Kind: dag.Kind{Name: n.Kind, Keys: map[string]dag.KeyType{}}, Opaque: true})
		} else if i < 0 {
			continue
		}
		for _, key := range n.Keys {
			if handler := key.Name == "on" && (key.Value == "always" || key.Value == "failure"); !handler {
				others[i].Keys[key.Name] = dag.Text
			}
		}
	}
	return others
}

// Runner returns "" if b3u can run the graph, and otherwise says who can.
func (v *View) Runner() string {
	if others := StandIns(v.Graph.File); len(others) > 0 {
		return "the program that knows the kind " + others[0].Name
	}
	return ""
}
