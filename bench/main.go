// Command bench measures b3u against make, ninja and go-task on the same graphs.
// Every figure is a ratio of medians taken in turn within one run.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
)

var (
	binary = flag.String("b3u", "bin/b3u", "the binary to measure")
	runs   = flag.Int("runs", 5, "timed runs of each tool")
	only   = flag.String("only", "", "run only the cases that match this regular expression")
	keep   = flag.Bool("keep", false, "keep the generated folders")
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && children[os.Args[1]] != nil {
		children[os.Args[1]](os.Args[2:])
		return
	}
	flag.Parse()
	*binary = must(filepath.Abs(*binary))
	scratch := must(os.MkdirTemp("", "b3u-bench"))
	fmt.Printf("%s/%s, %d cores, %s; medians of %d runs, with peak memory\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), *runs)
	wanted := regexp.MustCompile(*only)
	for i, c := range cases() {
		if !wanted.MatchString(c.name) {
			continue
		}
		dir := filepath.Join(scratch, fmt.Sprint(i))
		check(os.Mkdir(dir, 0o755))
		fmt.Println(c.name)
		c.run(dir)
	}
	if *keep {
		fmt.Println("kept", scratch)
	} else {
		check(os.RemoveAll(scratch))
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
