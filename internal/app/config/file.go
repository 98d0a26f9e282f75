package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/b3ubot/b3u/internal/sys/disk"
	"github.com/b3ubot/b3u/internal/sys/yamlfile"
)

const maxFileBytes = 1 << 20

func (u *User) readFile() error {
	f, err := yamlfile.Read(u.path, maxFileBytes)
	if err != nil {
		return err
	}
	var defined map[string]*yamlfile.Pair
	u.settings, defined = readSettings(f)
	u.forges = readForges(f, defined["forges"])
	if providers := defined["providers"]; providers != nil {
		for _, entry := range f.Pairs(providers.Value, "providers", strings.ToLower) {
			u.providers[entry.Name] = readProvider(f, entry)
		}
	}
	if agents := defined["agents"]; agents != nil {
		u.agents = map[string]Agent{}
		for _, entry := range f.Pairs(agents.Value, "agents", strings.ToLower) {
			u.agents[entry.Name] = readAgent(f, entry, (&Config{Providers: u.providers}).SecretEnv())
		}
	}
	return f.Err()
}

// readSettings reads all but the providers, agents and forges, whose names viper would split at dots.
func readSettings(f *yamlfile.File) (settings layer, defined map[string]*yamlfile.Pair) {
	defined = map[string]*yamlfile.Pair{}
	byName := map[string]key{}
	top, sections := []string{"providers", "agents", "forges"}, map[string][]string{}
	for _, k := range keys() {
		byName[k.name] = k
		top = append(top, k.name)
		if section, name, ok := strings.Cut(k.name, "."); ok {
			if sections[section] = append(sections[section], name); !slices.Contains(top, section) {
				top = append(top, section)
			}
		}
	}
	settings = layer{}
	set := func(field yamlfile.Pair) {
		if earlier, repeated := settings[field.Name]; repeated {
			f.Fault(field.Key, "%q is already set on line %d; keep one of the two", field.Name, earlier.node.Line)
		}
		settings[field.Name] = setting{value: readValue(f, byName[field.Name], field), source: f.Name, node: field.Key}
	}
	for _, field := range f.Fields(f.Root, "the configuration", top...) {
		switch {
		case field.Name == "providers" || field.Name == "agents" || field.Name == "forges":
			defined[field.Name] = &field
		case sections[field.Name] != nil:
			for _, inner := range f.Fields(field.Value, field.Name, sections[field.Name]...) {
				inner.Name = field.Name + "." + inner.Name
				set(inner)
			}
		default:
			set(field)
		}
	}
	return settings, defined
}

func readValue(f *yamlfile.File, k key, field yamlfile.Pair) any {
	if k.read != nil {
		return k.read(f, field)
	}
	if k.item == nil || field.Value.Kind == yaml.ScalarNode {
		value := yamlfile.Value(f, field, k.parse)
		if k.strict && slices.ContainsFunc(strings.FieldsFunc(field.Value.Value, k.split), func(item string) bool { return len(strings.Fields(item)) > 1 }) {
			f.Fault(field.Value, "%s has a space that may or may not part two items; write a list, as in [\"a\", \"b c\"]", field.Name)
		}
		return value
	}
	return readList(f, field, k.item)
}

func readList(f *yamlfile.File, field yamlfile.Pair, parse func(string) (string, error)) []string {
	items := []string{}
	if field.Value.Kind == yaml.MappingNode {
		f.Fault(field.Value, "%s must be a list, as in [a, b], and not `key: value` lines", field.Name)
		return items
	}
	for _, item := range yamlfile.Items(field.Value) {
		items = append(items, yamlfile.Value(f, yamlfile.Pair{Name: field.Name, Value: item}, parse))
	}
	return items
}

// readWorkspaceFile returns the workspace's settings, held to the user's.
func (u *User) readWorkspaceFile(path string) (layer, error) {
	f, err := yamlfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	own, defined := readSettings(f)
	if err := f.Err(); err != nil {
		return nil, err
	}
	move := "move it to " + DescribeUserFile(u.path)
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		f.Fault(defined[name].Key, "a workspace cannot define %s, only pick one by name; %s", name, move)
	}
	for _, name := range []string{"pass_env", "sandbox.write", "sandbox.read", "sandbox.ports", "sandbox.hosts"} {
		asked, _ := own[name].value.([]string)
		granted, _ := u.settings[name].value.([]string)
		if extra := without(asked, granted); len(extra) > 0 {
			f.Fault(own[name].node, "a workspace cannot add %s to %s; %s", strings.Join(extra, ", "), name, move)
		}
	}
	if s := own["sandbox.unconfined"]; s.value == true && u.settings["sandbox.unconfined"].value != true {
		f.Fault(s.node, "a workspace cannot set sandbox.unconfined; %s", move)
	}
	if s, set := own["notify"]; set {
		f.Fault(s.node, "a workspace cannot set notify; %s", move)
	}
	if ledger, ok := own["ledger"].value.(string); ok && !filepath.IsLocal(ledger) {
		f.Fault(own["ledger"].node, "a workspace cannot put its ledger outside itself; use a relative path, or %s", move)
	}
	if dir, ok := own["cache.dir"].value.(string); ok && (!filepath.IsLocal(dir) || !inside(filepath.Dir(path), dir)) {
		f.Fault(own["cache.dir"].node, "a workspace cannot put the cache outside itself; use a relative path, or %s", move)
	}
	u.narrowAllowlist(own)
	keepLowerBudget[int64](own, u.settings, "cache.max_size")
	keepLowerBudget[int64](own, u.settings, "max_log")
	keepLowerBudget[int64](own, u.settings, "max_tokens")
	keepLowerBudget[float64](own, u.settings, "max_cost")
	return own, f.Err()
}

// inside reports whether a relative path stays below root once links are followed.
func inside(root, path string) bool {
	rel, err := filepath.Rel(disk.Resolve(root), disk.Resolve(filepath.Join(root, path)))
	return err == nil && filepath.IsLocal(rel)
}

// narrowAllowlist drops, rather than refuses, what the user does not allow: the
// workspace stays usable for every graph that does without it.
func (u *User) narrowAllowlist(own layer) {
	s := own["shell_allowlist"]
	asked, workspaceSets := s.value.([]string)
	allowed, userSets := u.settings["shell_allowlist"].value.([]string)
	if extra := without(asked, allowed); workspaceSets && userSets && len(extra) > 0 {
		own["shell_allowlist"] = setting{value: without(asked, extra), source: u.path + " and " + s.source}
	}
}

func keepLowerBudget[T int64 | float64](own, user layer, name string) {
	asked, _ := own[name].value.(T)
	if limit, _ := user[name].value.(T); limit > 0 && (asked == 0 || asked > limit) {
		delete(own, name)
	}
}

func without(items, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(unwanted, item) })
}

// DescribeUserFile names Config.UserFile in a message, even where there is no home.
func DescribeUserFile(path string) string {
	if path == "" {
		return "a file that you name with --config"
	}
	return path
}
