package nodes_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/pal/mock"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

const graph = `dag 1
node context context_assembly
node propose provider_run
  prompt = Write a greeting.
node review human_gate
node apply tool_call
  tool = apply
node check oracle_gate
  script = grep -q Hello greeting.txt
context -> propose -> review -> apply -> check
`

// A program runs the five kinds with a provider and a reviewer of its own.
func ExampleExecute() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	place, err := runfile.Locate(dir, "greet.dag")
	if err != nil {
		log.Fatal(err)
	}
	egress := evidence.OpenTrail(filepath.Join(dir, "trails", "egress.jsonl"))
	defer egress.Close()
	tools := evidence.OpenTrail(filepath.Join(dir, "trails", "tool_calls.jsonl"))
	defer tools.Close()
	model := mock.New(mock.Fixtures{"Write a greeting.": {{Text: "=== FILE greeting.txt\nHello\n=== END\n"}}})
	client := pal.NewClient("mock", model, egress, pal.ClientOptions{})

	options := nodes.Options{
		Authored:  []byte(graph),
		ToolTrail: tools,
		Provider:  func(string) (*pal.Client, error) { return client, nil },
	}
	options.Ask = func(_ context.Context, s *scheduler.State, q scheduler.Question) *scheduler.Decision {
		review, err := nodes.NewReader(place, s).Review(q)
		if err != nil {
			return nil // the question stays open
		}
		fmt.Println("reviewing", review.Options[0].Files)
		return &scheduler.Decision{Content: review.Options[0].Content, Approved: true, By: "example", Source: "code"}
	}
	outcome, err := nodes.Execute(context.Background(), place, options)
	written, _ := os.ReadFile(filepath.Join(dir, "greeting.txt"))
	fmt.Printf("%s %v %q\n", outcome.Status, err, written)
	// Output:
	// reviewing [greeting.txt]
	// done <nil> "Hello\n"
}
