package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/b3ubot/b3u/internal/test/fakeapi"
	"github.com/b3ubot/b3u/internal/test/forgetest"
)

// TestDocsExamplesRun runs the manual. testdata/docs/PAGE.txtar prepares a workspace,
// has one line for each b3u command in the page's shell blocks, in order, and names
// each of its other blocks by some TEXT in it. OLD NEW pairs replace what a page makes
// up, such as a digest or a host.
//
//	shown CODE NAME [OLD NEW]...   runs the next command, which is NAME, and demands that exit code
//	served                         runs the next one, a `serve`, until it has said where it listens
//	saved TEXT FILE [OLD NEW]...   writes a block to FILE
//	printed TEXT FILE              demands that FILE, or stdout or stderr, looks like a block
//	found NAME PATTERN             sets $NAME to the pattern's group in stdout
//	model REPLY                    starts a model server, at $MODEL
//	github REPOSITORY...           starts a GitHub with Go modules, at $FORGE, for $FORGE_ACCESS
func TestDocsExamplesRun(t *testing.T) { runScripts(t, "docs") }

func init() {
	for name, run := range map[string]func(*testscript.TestScript, []string){
		"shown": runShown, "served": runServed, "saved": saveBlock, "printed": comparePrinted,
		"found": setFound, "model": startModel, "github": startGitHub,
	} {
		scriptCommands[name] = func(ts *testscript.TestScript, _ bool, args []string) { run(ts, args) }
	}
}

func runShown(ts *testscript.TestScript, args []string) {
	exits(ts, false, []string{args[0], "bash", "-c", replaced(ts, nextShown(ts, args[1]).source, args[2:])})
}

func runServed(ts *testscript.TestScript, _ []string) {
	ts.Check(ts.Exec("bash", "-ec", "exec 3< <(exec "+nextShown(ts, "serve").source+` --addr 127.0.0.1:0)
		read -r line <&3; echo "$line"; kill $!; cat <&3`))
}

func saveBlock(ts *testscript.TestScript, args []string) {
	path := ts.MkAbs(args[1])
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	ts.Check(os.WriteFile(path, []byte(replaced(ts, scriptBlock(ts, args[0]).text, args[2:])), 0o644))
}

func comparePrinted(ts *testscript.TestScript, args []string) {
	block, got := scriptBlock(ts, args[0]), ts.ReadFile(args[1])
	compare := sameLines
	if block.language == "json" {
		compare = sameFields
	}
	if err := compare(block.text, got); err != nil {
		ts.Fatalf("%v in:\n%s", err, got)
	}
}

// sameLines demands the shown lines, in order. A word with a digit or an ellipsis is
// only an example, and stands for any.
func sameLines(shown, got string) error {
	for line := range strings.Lines(shown) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "$" {
			continue
		}
		for i, word := range words {
			if words[i] = regexp.QuoteMeta(word); strings.ContainsAny(word, "0123456789…") {
				words[i] = `\S+`
			}
		}
		at := regexp.MustCompile(strings.Join(words, " +")).FindStringIndex(got)
		if at == nil {
			return fmt.Errorf("no line is like %q", line)
		}
		got = got[at[1]:]
	}
	return nil
}

// sameFields demands that one of the documents has each shown field, with a value of that type.
func sameFields(shown, got string) error {
	var want any
	if err := json.Unmarshal([]byte(shown), &want); err != nil {
		return err
	}
	missing := fields("", want)
	for documents := json.NewDecoder(strings.NewReader(got)); len(missing) > 0; {
		var document any
		if documents.Decode(&document) != nil {
			return fmt.Errorf("the fields %v are missing", missing)
		}
		has := fields("", document)
		if lacks := slices.DeleteFunc(fields("", want), func(f string) bool { return slices.Contains(has, f) }); len(lacks) < len(missing) {
			missing = lacks
		}
	}
	return nil
}

func fields(path string, value any) []string {
	all := []string{fmt.Sprintf("%s:%T", path, value)}
	switch value := value.(type) {
	case map[string]any:
		for name, v := range value {
			all = append(all, fields(path+"."+name, v)...)
		}
	case []any:
		for _, v := range value {
			all = append(all, fields(path+"[]", v)...)
		}
	}
	return all
}

func setFound(ts *testscript.TestScript, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("stdout does not match %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

func startModel(ts *testscript.TestScript, args []string) {
	server := fakeapi.Start(fakeapi.Reply{Text: ts.ReadFile(args[0])})
	ts.Defer(server.Close)
	ts.Setenv("MODEL", server.URL)
}

func startGitHub(ts *testscript.TestScript, repositories []string) {
	forge := forgetest.Start(ts.Value(testKey{}).(testing.TB), "github", 30)
	for _, path := range repositories {
		forge.Add(forgetest.Repo{Path: path, Files: map[string]string{"go.mod": "module example.com/app\n"}})
	}
	ts.Setenv("FORGE", forge.URL)
	ts.Setenv("FORGE_ACCESS", forge.Token)
}

func replaced(ts *testscript.TestScript, text string, pairs []string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			ts.Fatalf("%q is not in:\n%s", pair[0], text)
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

func scriptPage(ts *testscript.TestScript) markdown {
	m, err := readMarkdown(filepath.Join(ts.Getenv("REPO"), "docs", ts.Name()+".md"))
	if errors.Is(err, os.ErrNotExist) {
		m, err = readMarkdown(filepath.Join(ts.Getenv("REPO"), ts.Name()+".md"))
	}
	ts.Check(err)
	return m
}

func scriptBlock(ts *testscript.TestScript, text string) codeBlock {
	m := scriptPage(ts)
	i := m.block(text)
	if i < 0 {
		ts.Fatalf("no block of the page holds %q", text)
	}
	return m.blocks[i]
}

func nextShown(ts *testscript.TestScript, name string) shownCommand {
	commands, err := scriptPage(ts).commands()
	ts.Check(err)
	next, _ := strconv.Atoi(ts.Getenv("SHOWN")) // unset at first
	if next >= len(commands) || !slices.Contains(commands[next].args, name) {
		ts.Fatalf("command %d of the page is not `b3u %s`; it has %v", next+1, name, commands)
	}
	ts.Setenv("SHOWN", strconv.Itoa(next+1))
	return commands[next]
}
