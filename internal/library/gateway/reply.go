package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/pal"
)

// reply gathers what the trail and the budgets need from a response of any of the three
// APIs. The events themselves are not kept: those of the Responses API repeat the request.
type reply struct {
	emit     func(text string)
	calls    []pal.ToolCall
	partial  [][]byte // by call, the arguments that have come in pieces
	byIndex  map[int64]int
	thinking strings.Builder

	input, cacheRead, cacheWrite, output int64
	counted                              bool // the output is known
	cut, ended                           bool
	failure                              string // of an error event
}

func (r *reply) readEvent(data []byte) {
	if string(data) == "[DONE]" {
		r.ended = true
		return
	}
	e := gjson.ParseBytes(data)
	switch kind := e.Get("type").Str; kind {
	case "message_start":
		r.count(e.Get("message.usage"), false)
	case "content_block_start":
		if block := e.Get("content_block"); block.Get("type").Str == "tool_use" {
			r.addToCall(e.Get("index").Int(), block.Get("id").Str, block.Get("name").Str, "")
		}
	case "content_block_delta":
		r.emit(e.Get("delta.text").Str)
		r.thinking.WriteString(e.Get("delta.thinking").Str)
		if piece := e.Get("delta.partial_json").Str; piece != "" {
			r.addToCall(e.Get("index").Int(), "", "", piece)
		}
	case "message_delta":
		r.cut = e.Get("delta.stop_reason").Str == "max_tokens"
		r.count(e.Get("usage"), true)
	case "message_stop":
		r.end()
	case "response.output_text.delta":
		r.emit(e.Get("delta").Str)
	case "response.output_item.done":
		r.readItem(e.Get("item"), false)
	case "response.completed", "response.incomplete", "response.failed":
		r.readEnd(e.Get("response"))
	case "error":
		r.failure, r.ended = e.Get("error.message").Str+e.Get("message").Str+" ", true
	case "":
		r.readChoice(e, "choices.0.delta")
	}
}

// readWhole reads a response that is not streamed.
func (r *reply) readWhole(body []byte) {
	if !json.Valid(body) {
		return
	}
	whole := gjson.ParseBytes(body)
	if count := whole.Get("input_tokens"); count.Exists() {
		r.emit(count.Raw)
	}
	for _, list := range []string{"content", "output"} {
		for _, item := range whole.Get(list).Array() {
			r.readItem(item, true)
		}
	}
	r.readChoice(whole, "choices.0.message")
	r.readEnd(whole)
}

// readItem reads a finished block or item. A stream has given its text before.
func (r *reply) readItem(item gjson.Result, withText bool) {
	switch kind := item.Get("type").Str; {
	case withText && kind == "text":
		r.emit(item.Get("text").Str)
	case withText && kind == "message":
		for _, part := range item.Get("content").Array() {
			r.emit(part.Get("text").Str)
		}
	case kind == "thinking" || kind == "reasoning":
		r.thinking.WriteString(item.Get("thinking").Str)
		for _, part := range item.Get("summary").Array() {
			r.thinking.WriteString(part.Get("text").Str)
		}
	case kind == "tool_use":
		r.addToCall(int64(len(r.calls)), item.Get("id").Str, item.Get("name").Str, item.Get("input").Raw)
	case strings.HasSuffix(kind, "_call"):
		arguments := item.Get("arguments").String() + item.Get("input").String() + item.Get("action").Raw + item.Get("operation").Raw
		r.addToCall(int64(len(r.calls)), item.Get("call_id").Str, cmp.Or(item.Get("name").Str, kind), arguments)
	}
}

// readChoice reads a chunk or the whole of a chat completion.
func (r *reply) readChoice(e gjson.Result, path string) {
	message := e.Get(path)
	r.emit(message.Get("content").Str)
	r.thinking.WriteString(message.Get("reasoning_content").Str + message.Get("reasoning").Str)
	for i, call := range message.Get("tool_calls").Array() {
		index := int64(i)
		if given := call.Get("index"); given.Exists() {
			index = given.Int()
		}
		r.addToCall(index, call.Get("id").Str, call.Get("function.name").Str, call.Get("function.arguments").Str)
	}
	r.count(e.Get("usage"), true)
	if reason := e.Get("choices.0.finish_reason").Str; reason != "" {
		r.cut = reason == "length"
		r.end()
	} else if fault := e.Get("error"); fault.IsObject() {
		r.failure, r.ended = fault.Get("message").Str+" ", true
	}
}

func (r *reply) readEnd(response gjson.Result) {
	r.count(response.Get("usage"), true)
	r.cut = r.cut || response.Get("stop_reason").Str == "max_tokens" || response.Get("incomplete_details.reason").Str == "max_output_tokens"
	if fault := response.Get("error"); fault.IsObject() {
		r.failure = fault.Get("message").Str + " "
	}
	r.end()
}

func (r *reply) end() {
	for i, arguments := range r.partial {
		r.calls[i].Arguments = string(arguments)
	}
	r.ended = true
}

func (r *reply) addToCall(index int64, id, name, arguments string) {
	at, known := r.byIndex[index]
	if !known {
		if r.byIndex == nil {
			r.byIndex = map[int64]int{}
		}
		at = len(r.calls)
		r.byIndex[index], r.calls, r.partial = at, append(r.calls, pal.ToolCall{ID: id, Name: name}), append(r.partial, nil)
	}
	r.partial[at] = append(r.partial[at], arguments...)
}

// count takes in a usage object. Its counts are cumulative, and a later one may leave some out.
func (r *reply) count(usage gjson.Result, final bool) {
	if !usage.IsObject() {
		return
	}
	most := func(now int64, paths ...string) int64 {
		for _, path := range paths {
			now = max(now, usage.Get(path).Int())
		}
		return now
	}
	r.cacheRead = most(r.cacheRead, "cache_read_input_tokens", "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens")
	r.cacheWrite = most(r.cacheWrite, "cache_creation_input_tokens")
	// Only the Messages API counts cached input apart from the rest.
	input := most(0, "input_tokens", "prompt_tokens") + most(0, "cache_read_input_tokens") + most(0, "cache_creation_input_tokens")
	r.input, r.counted = max(r.input, input), r.counted || final
	r.output = max(most(r.output, "output_tokens", "completion_tokens"), most(0, "total_tokens")-r.input)
}

func (r *reply) usage() pal.Usage {
	if !r.counted || r.input == 0 {
		return pal.Usage{}
	}
	return pal.Usage{TokensIn: r.input, TokensOut: r.output, Known: true, CacheRead: r.cacheRead, CacheWrite: r.cacheWrite}
}

func (r *reply) state() string {
	if r.thinking.Len() == 0 {
		return ""
	}
	state, _ := json.Marshal(map[string]string{"thinking": r.thinking.String()}) // strings always encode
	return string(state)
}

func (r *reply) whyBroken(err error) string {
	if r.failure != "" {
		return strings.TrimSpace("the reply ended in an error: " + text.VisibleLine(r.failure[:min(len(r.failure), 300)]))
	} else if err != nil && !errors.Is(err, io.EOF) {
		return "the reply broke off: " + err.Error()
	}
	return "the reply stopped before its end"
}
