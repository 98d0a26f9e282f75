package runfile_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// A program runs a graph durably with a node kind of its own.
func Example() {
	kinds := []scheduler.Kind{{
		Kind: dag.Kind{Name: "shout", Keys: map[string]dag.KeyType{"word": dag.Text}, Evidence: []string{"heard"}},
		Run: func(_ context.Context, t *scheduler.Task) scheduler.Result {
			loud := strings.ToUpper(t.Node.Text("word"))
			fmt.Println(loud)
			return scheduler.Result{Evidence: dagmodel.Evidence{{Key: "heard", Value: loud}}}
		},
	}}
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	place, err := runfile.Locate(dir, "greet.dag")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := place.Author([]byte("dag 1\nnode a shout\n word = hello\nnode b shout\n word = world\na -> b\n")); err != nil {
		log.Fatal(err)
	}

	for range 2 { // the second time there is nothing left to do
		file, err := runfile.Open(place, kinds)
		if err != nil {
			log.Fatal(err)
		}
		outcome, err := scheduler.Run(context.Background(), file, scheduler.Options{Kinds: kinds})
		fmt.Println(outcome.Status, outcome.Considered, err, file.Close())
	}
	// Output:
	// HELLO
	// WORLD
	// done 2 <nil> <nil>
	// done 0 <nil> <nil>
}
