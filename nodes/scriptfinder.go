package nodes

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/scheduler"
	"mvdan.cc/sh/v3/syntax"
)

// scriptFinder collects the files whose exit status a gate's command hands on.
// A file whose output the command inspects, or that it sources, is not the judge
// but the code under test.
type scriptFinder struct {
	exists func(name string) bool
	glob   func(pattern string) []string
	read   func(name string, largest int64) (text string, ok bool)
	// deep has it look into the scripts that it finds.
	deep bool

	dirs      []string            // each folder that the command may be in by now
	variables map[string][]string // the words that each may stand for
	depth     int                 // of scripts that other scripts start
	parsed    int

	// found is what the command itself starts. used is what those scripts start in turn,
	// which may be checks or code.
	found, used []string
	// standIns do not exist, and Python would run them in place of the check's modules.
	standIns   []string
	pythonDirs []string // in which Python looks first
}

func newScriptFinder(n *dag.Node, ws *workspace.Workspace) *scriptFinder {
	return &scriptFinder{
		dirs: []string{n.Text("dir")},
		exists: func(name string) bool {
			_, err := ws.Stat(name)
			return err == nil
		},
		glob: func(pattern string) []string {
			matches, _ := ws.Glob(pattern) // one that leads outside has none
			return matches
		},
		read: func(name string, largest int64) (string, bool) {
			if info, err := ws.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
				return "", false
			}
			content, err := ws.ReadFile(name)
			return string(content), err == nil
		},
	}
}

// findChecks works out what a gate runs. A test that the run itself has added is no judge of it.
func findChecks(s *scheduler.State, gate *dag.Node, ws *workspace.Workspace) *scriptFinder {
	f := newScriptFinder(gate, ws)
	all := f.glob
	f.glob = func(pattern string) []string {
		return slices.DeleteFunc(all(pattern), func(name string) bool { return wroteFile(s, name) })
	}
	f.deep = true
	f.node(gate)
	return f
}

func (f *scriptFinder) node(n *dag.Node) {
	f.command(argvOf(n))
	f.script(n.Text("script"))
}

// source returns the text of a script to look into, or "".
func (f *scriptFinder) source(name string) string {
	text, _ := f.read(name, 256<<10)
	return text
}

// add notes a name or glob from every folder, and returns the files that exist.
func (f *scriptFinder) add(name string) (existing []string) {
	list := &f.found
	if f.depth > 0 {
		list = &f.used
	}
	for _, full := range f.paths(name) {
		if *list = append(*list, full); f.exists(full) {
			existing = append(existing, full)
		} else if strings.ContainsAny(full, "*?[") {
			matches := f.glob(full)
			*list, existing = append(*list, matches...), append(existing, matches...)
		}
	}
	return existing
}

func (f *scriptFinder) paths(name string) (paths []string) {
	for _, dir := range f.dirs {
		full := name
		if !path.IsAbs(name) {
			full = path.Join(dir, name)
		}
		if name != "" && full != "." && !slices.Contains(paths, full) {
			paths = append(paths, full)
		}
	}
	return paths
}

// indirectly runs find with all that it adds taken as merely used.
func (f *scriptFinder) indirectly(find func()) {
	const deepest = 3
	if dirs, variables := f.dirs, f.variables; f.depth < deepest && len(f.used) < 10_000 {
		f.depth, f.dirs, f.variables = f.depth+1, slices.Clone(dirs), maps.Clone(variables)
		find()
		f.depth, f.dirs, f.variables = f.depth-1, dirs, variables
	}
}

// follow looks into the scripts that a program starts. With no program, their first lines name it.
func (f *scriptFinder) follow(program string, files []string) {
	for _, file := range files[:min(len(files), 100)] {
		if !f.deep {
			return
		}
		text := f.source(file)
		first, _, _ := strings.Cut(text, "\n")
		switch by := cmp.Or(program, first); {
		case program == "" && !strings.HasPrefix(first, "#!"):
		case strings.Contains(by, "python"):
			f.pythonScript(file, text)
		case strings.Contains(by, "sh"):
			f.indirectly(func() { f.script(text) })
		}
	}
}

func isInterpreter(word string) bool {
	name := strings.TrimRight(path.Base(word), "0123456789.")
	return slices.Contains([]string{"bash", "sh", "dash", "zsh", "python", "node", "ruby", "perl"}, name)
}

// isWrapper reports whether a program runs another that it names later on.
func isWrapper(word string) bool {
	return slices.Contains([]string{"env", "exec", "command", "time", "timeout", "nice", "nohup", "xargs", "xvfb-run", "uv", "poetry"}, path.Base(word))
}

func (f *scriptFinder) command(argv []string) {
	const mostDirs = 64
	for i, word := range argv {
		args := argv[i+1:]
		switch {
		case (word == "cd" || word == "pushd") && len(args) > 0 && len(f.dirs) < mostDirs:
			f.dirs = append(f.dirs, path.Join(f.dirs[len(f.dirs)-1], args[0]))
		case path.Base(word) == "make":
			f.makefiles(args)
		case path.Base(word) == "pytest":
			f.pythonModule("pytest")
		case word == "npm" || word == "yarn" || word == "pnpm":
			f.indirectly(func() { f.add("package.json") })
		case word == "find" && slices.ContainsFunc(args, isInterpreter):
			f.indirectly(func() { f.listed(argv[i:]) })
		case isInterpreter(word):
			f.interpreted(path.Base(word), args)
		case isWrapper(word) || i > 0 && (!strings.Contains(word, "/") || strings.Contains(word, "=")):
			continue
		case strings.Contains(word, "/"):
			f.follow("", f.add(word))
		}
		return
	}
}

// interpreted takes words up to the first that is a file, since a flag may have a value.
func (f *scriptFinder) interpreted(program string, args []string) {
	for i, arg := range args {
		switch flag := strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+"); {
		case strings.HasPrefix(program, "python") && strings.HasPrefix(arg, "-m"):
			f.pythonModule(cmp.Or(arg[2:], append(args[i+1:len(args):len(args)], "")[0]))
			return
		case arg == "-n" || arg == "--check": // a check of syntax
			return
		case flag && !strings.HasPrefix(arg, "--") && strings.HasSuffix(arg, "c") && i+1 < len(args):
			f.script(args[i+1])
			return
		case !flag:
			if files := f.add(arg); len(files) > 0 {
				f.follow(program, files)
				return
			}
		}
	}
}

// listed adds the files that a find or ls names, for another command to run.
func (f *scriptFinder) listed(argv []string) {
	at := slices.IndexFunc(argv, func(word string) bool { return word == "-name" })
	for _, word := range argv[1:] {
		switch {
		case strings.HasPrefix(word, "-") && argv[0] == "find":
			return
		case at > 0 && at+1 < len(argv):
			f.add(path.Join(word, "**", argv[at+1]))
		case argv[0] == "find":
			f.add(path.Join(word, "**"))
		default:
			f.add(word)
		}
	}
}

var makefileNames = []string{"GNUmakefile", "makefile", "Makefile"}

func (f *scriptFinder) makefiles(args []string) {
	dir, names := "", makefileNames
	for i := 1; i < len(args); i++ {
		switch args[i-1] {
		case "-C":
			dir = path.Join(dir, args[i])
		case "-f":
			names = []string{args[i]}
		}
	}
	for _, name := range names {
		for _, file := range f.add(path.Join(dir, name)) {
			if f.deep {
				f.indirectly(func() { f.recipes(dir, f.source(file)) })
			}
		}
	}
}

func (f *scriptFinder) recipes(dir, makefile string) {
	f.dirs = append(f.dirs, path.Join(f.dirs[len(f.dirs)-1], dir))
	for line := range strings.Lines(strings.ReplaceAll(makefile, "\\\n", " ")) {
		if strings.HasPrefix(line, "\t") {
			f.script(strings.ReplaceAll(strings.TrimLeft(line, "\t @-+"), "$$", "$"))
		}
	}
}

func (f *scriptFinder) script(text string) {
	const mostScripts = 2_000 // a variable can hold a script that runs it
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if f.parsed++; err != nil || f.parsed > mostScripts {
		return // if it does not parse, bash cannot run it either
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		case *syntax.BinaryCmd:
			if next := wordsOf(node.Y); node.Op == syntax.Pipe && len(next) > 0 && slices.Contains([]string{"grep", "diff", "cmp"}, next[0]) {
				return false
			} else if first := wordsOf(node.X); node.Op == syntax.Pipe && len(first) > 0 && (first[0] == "find" || first[0] == "ls") {
				f.indirectly(func() { f.listed(f.expand(first)) })
			}
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				f.bind(node.Name.Value, node.Value)
			}
		case *syntax.WordIter:
			f.bind(node.Name.Value, node.Items...)
		case *syntax.Stmt:
			argv := wordsOf(node)
			for _, redirect := range node.Redirs {
				if redirect.Op == syntax.RdrIn && len(argv) > 0 && isInterpreter(argv[0]) {
					argv = append(argv, literal(redirect.Word.Parts))
				}
			}
			f.expanded(argv)
		}
		return true
	})
}

// A variable stands in a word as its name between two of these.
const variableMark = "\x00"

func (f *scriptFinder) bind(name string, values ...*syntax.Word) {
	if f.variables == nil {
		f.variables = map[string][]string{}
	}
	var words []string
	for _, value := range values {
		words = append(words, f.expand([]string{literal(value.Parts)})...)
	}
	f.variables[name] = words[:min(len(words), 64)]
}

// expand gives each word, with its variables replaced by each of their values in step.
// One that is unknown at a word's start, such as $PWD, is taken for the current folder.
func (f *scriptFinder) expand(words []string) (all []string) {
	for choice, more := 0, true; more; choice++ {
		more = false
		for _, word := range words {
			parts := strings.Split(word, variableMark)
			for i := 1; i < len(parts); i += 2 {
				values := f.variables[parts[i]]
				if parts[i] = ""; len(values) > 0 {
					parts[i], more = values[min(choice, len(values)-1)], more || choice+1 < len(values)
				} else if i == 1 && parts[0] == "" {
					parts[i] = "."
				}
			}
			joined := strings.Join(parts, "")
			all = append(all, joined[:min(len(joined), 4096)])
		}
	}
	return all
}

func (f *scriptFinder) expanded(argv []string) {
	if len(argv) > 0 {
		for command := range slices.Chunk(f.expand(argv), len(argv)) {
			f.command(command)
		}
	}
}

func wordsOf(stmt *syntax.Stmt) (words []string) {
	if call, is := stmt.Cmd.(*syntax.CallExpr); is {
		for _, word := range call.Args {
			words = append(words, literal(word.Parts))
		}
	}
	return words
}

// literal unquotes a word, and marks its variables. Any other expansion at its start is
// taken for the current folder.
func literal(parts []syntax.WordPart) (word string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word += part.Value
		case *syntax.SglQuoted:
			word += part.Value
		case *syntax.DblQuoted:
			word += literal(part.Parts)
		case *syntax.ParamExp:
			if part.Param != nil {
				word += variableMark + part.Param.Value + variableMark
			}
		default:
			if word == "" {
				word = "."
			}
		}
	}
	return word
}
