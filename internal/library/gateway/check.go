package gateway

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/b3ubot/b3u/pal"
)

// field is a member of a JSON object.
type field struct {
	name string
	gjson.Result
}

// judged are the names of the fields that the gateway acts on.
const judged = ` model models fallbacks tools type environment execution messages input system instructions mcp_servers container web_search_options ` +
	`search_parameters enable_search plugins prompt data_sources background n max_tokens max_completion_tokens max_output_tokens stream stream_options store `

// fieldsOf refuses names on which two readers could disagree: one that is repeated, or
// that a server which ignores case would take for one that is judged.
func fieldsOf(object gjson.Result) (fields []field, err error) {
	seen := map[string]bool{}
	for key, value := range object.ForEach {
		lower := strings.ToLower(key.Str)
		plain := lower != "" && len(lower) == len(key.Str) && strings.Trim(lower, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
		if !plain || seen[lower] || lower != key.Str && strings.Contains(judged, " "+lower+" ") {
			return nil, fmt.Errorf("its field %.40q is repeated or misspelt", key.Str)
		}
		seen[lower], fields = true, append(fields, field{key.Str, value})
	}
	return fields, nil
}

func isSet(value gjson.Result) bool {
	return value.Type != gjson.Null && value.Type != gjson.False && (!value.IsArray() || len(value.Array()) > 0)
}

// checkField refuses what would have the provider reach other hosts, run code, use
// another model or spend past the cap.
func checkField(api string, f field) error {
	switch f.name {
	case "tools":
		return checkTools(api, f.Result, 0)
	case "messages", "input", "system", "instructions":
		return checkContent(api, f.Result, 0)
	case "mcp_servers", "container", "web_search_options", "search_parameters", "enable_search", "plugins", "prompt", "data_sources":
		if isSet(f.Result) {
			return fmt.Errorf("its `%s` asks for tools that run at the provider", f.name)
		}
	case "models", "fallbacks":
		if isSet(f.Result) {
			return fmt.Errorf("its `%s` asks for other models than the provider's", f.name)
		}
	case "background", "n":
		if isSet(f.Result) && f.Raw != "1" {
			return fmt.Errorf("its `%s` would get around the budget", f.name)
		}
	}
	return nil
}

// deepest is far below any real request's messages and tools.
const deepest = 12

var errTooDeep = errors.New("it is nested too deeply")

func checkTools(api string, tools gjson.Result, depth int) error {
	if depth > deepest {
		return errTooDeep
	}
	for _, tool := range tools.Array() {
		if _, err := fieldsOf(tool); err != nil {
			return err
		}
		if kind := tool.Get("type").String(); !runsAtTheAgent(api, kind, tool) {
			return fmt.Errorf("its tool %.60q runs at the provider, out of the sandbox and off the trail; turn it off in the agent", kind)
		}
		if err := checkTools(api, tool.Get("tools"), depth+1); err != nil {
			return err
		}
	}
	return nil
}

// runsAtTheAgent knows the kinds of tool that the provider only asks for. Any other kind
// counts as the provider's.
func runsAtTheAgent(api, kind string, tool gjson.Result) bool {
	if api == pal.APIAnthropic {
		return kind == "" || kind == "custom" || slices.ContainsFunc([]string{"bash_2", "text_editor_2", "computer_2", "memory_2"},
			func(family string) bool { return strings.HasPrefix(kind, family) })
	}
	switch kind {
	case "function", "custom", "namespace", "local_shell", "apply_patch":
		return true
	case "shell":
		return tool.Get("environment.type").Str == "local"
	case "tool_search":
		return tool.Get("execution").Str == "client"
	}
	return false
}

// checkContent refuses an image or a file that the provider would fetch from an address,
// and tools that a message adds.
func checkContent(api string, content gjson.Result, depth int) (err error) {
	if depth > deepest {
		return errTooDeep
	} else if content.Type != gjson.JSON {
		return nil
	}
	for key, value := range content.ForEach {
		switch name := strings.ToLower(key.Str); {
		case name == "input" || name == "arguments" || name == "action": // the arguments of the agent's own tools
		case name == "tools":
			err = checkTools(api, value, depth+1)
		case value.Type == gjson.JSON:
			err = checkContent(api, value, depth+1)
		case (name == "url" || strings.HasSuffix(name, "_url") || name == "file_data") && value.Type == gjson.String && isAddress(name, value.Str):
			err = fmt.Errorf("it would have the provider fetch %.80q", value.Str)
		}
		if err != nil {
			break
		}
	}
	return err
}

func isAddress(name, value string) bool {
	return value != "" && !strings.HasPrefix(value, "data:") && (name != "file_data" || strings.Contains(value, ":"))
}
