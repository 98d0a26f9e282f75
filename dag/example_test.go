package dag_test

import (
	"fmt"

	"github.com/b3ubot/b3u/dag"
)

func ExampleLoad() {
	kinds := []dag.Kind{{Name: "task", Keys: map[string]dag.KeyType{"run": dag.Argv}}}
	g, err := dag.Load("ci.dag", []byte(`dag 1
node build task
  run = go build ./...
  @status = done
node lint task
  run = go vet ./...
node test task
  run = go test -run 'Parse|Load' ./...
node ship task
  run = make dist
build -> lint, test -> ship
`), kinds)
	if err != nil {
		fmt.Println(err)
		return
	}
	recorded := func(n *dag.Node) dag.Status { return dag.StatusOf(n.Source.Evidence()) }
	for _, n := range g.Frontier(recorded) {
		fmt.Printf("%s: %q\n", n.ID, n.List("run"))
	}
	// Output:
	// lint: ["go" "vet" "./..."]
	// test: ["go" "test" "-run" "Parse|Load" "./..."]
}
