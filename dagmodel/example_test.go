package dagmodel_test

import (
	"fmt"

	"github.com/b3ubot/b3u/dagmodel"
)

func ExampleNode_SetEvidence() {
	file, err := dagmodel.Parse("ci.dag", []byte(`dag 1
node test tool_call
  run=go test   ./...
# Layout and comments stay as they are.
`))
	if err != nil {
		fmt.Println(err)
		return
	}
	node := file.Node("test")
	node.SetEvidence(node.Evidence().With("status", "failed").With("error", "two\nlines"))
	fmt.Printf("%s", file.Bytes())
	// Output:
	// dag 1
	// node test tool_call
	//   run=go test   ./...
	//   @status = failed
	//   @error = "two\nlines"
	// # Layout and comments stay as they are.
}
