// This program runs a graph durably with a node kind of its own. Run it twice in
// one folder: the second time, everything is done already.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

const graph = `dag 1
node a sum
  add = 1
node b sum
  add = 2
node c sum
  add = 4
a, b -> c
`

// sum adds its own number to its predecessors' totals.
var sum = scheduler.Kind{
	Kind: dag.Kind{Name: "sum", Keys: map[string]dag.KeyType{"add": dag.Count}, Evidence: []string{"total"}},
	Run: func(_ context.Context, t *scheduler.Task) scheduler.Result {
		total := t.Node.Count("add", 0)
		for _, pred := range t.Node.Preds {
			part, err := strconv.Atoi(t.Evidence(pred).Get("total"))
			if err != nil {
				return scheduler.Result{Err: err}
			}
			total += part
		}
		return scheduler.Result{Evidence: dagmodel.Evidence{{Key: "total", Value: strconv.Itoa(total)}}}
	},
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	kinds := []scheduler.Kind{sum}
	place, err := runfile.Locate(".", "sums.dag")
	if err != nil {
		return err
	}
	if _, err := place.Author([]byte(graph)); err != nil {
		return err
	}
	file, err := runfile.Open(place, kinds)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	outcome, err := scheduler.Run(context.Background(), file, scheduler.Options{Kinds: kinds})
	if err != nil {
		return err
	}
	total := outcome.State.Evidence(file.Graph.Node("c")).Get("total")
	fmt.Printf("%s after running %d nodes; the total is %s\n", outcome.Status, outcome.Considered, total)
	return nil
}
