package openai

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	sdk "github.com/sashabaranov/go-openai"

	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/pal/internal/wire"
)

// chunk holds only the fields that are used, since servers differ in the types
// of the rest.
type chunk struct {
	Object  string `json:"object"`
	Error   any    `json:"error"`
	Choices []struct {
		Delta struct {
			Content string `json:"content"`
			Refusal string `json:"refusal"`
		} `json:"delta"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage struct {
		PromptTokens     int64 `json:"prompt_tokens"`
		CompletionTokens int64 `json:"completion_tokens"`
	} `json:"usage"`
}

// read demands a finish reason, because the library reports the end marker and
// a stream that just stops alike. Usage follows the finish reason.
func (p *Provider) read(stream *sdk.ChatCompletionStream, emit func(string)) (done pal.Response, err error) {
	var reason string
	var refusal strings.Builder
	for {
		data, err := stream.RecvRaw()
		if errors.Is(err, io.EOF) {
			break
		}
		var c chunk
		if err == nil {
			err = json.Unmarshal(data, &c)
		}
		if err != nil {
			return done, p.endpoint.Broken(err)
		}
		if c.Error != nil || c.Object == "error" {
			return done, p.endpoint.Classify(wire.ParseFault(0, data))
		}
		if c.Usage.PromptTokens > 0 {
			done.Usage = pal.Usage{TokensIn: c.Usage.PromptTokens, TokensOut: max(c.Usage.CompletionTokens, 0), Known: true}
		}
		for _, choice := range c.Choices {
			emit(choice.Delta.Content)
			refusal.WriteString(choice.Delta.Refusal)
			if reason == "" {
				reason = choice.FinishReason
			}
		}
	}
	if refusal.Len() > 0 {
		return done, p.endpoint.Refused(refusal.String())
	}
	done.Truncated, err = p.endpoint.Finish(reason)
	return done, err
}

// dataClient shows the library only the data lines of a stream. Left to itself,
// it gives up after 300 keep-alives and garbles an error that follows one.
type dataClient struct{ endpoint *wire.Endpoint }

func (c dataClient) Do(req *http.Request) (*http.Response, error) {
	resp, err := c.endpoint.Do(req)
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(resp.Body)
	lines.Buffer(nil, pal.MaxReplyBytes)
	resp.Body = &dataLines{Closer: resp.Body, lines: lines}
	return resp, nil
}

type dataLines struct {
	io.Closer
	lines   *bufio.Scanner
	pending bytes.Buffer
}

func (d *dataLines) Read(p []byte) (int, error) {
	for d.pending.Len() == 0 {
		// After a read error the scanner still offers the half line that it holds.
		more := d.lines.Scan()
		if err := d.lines.Err(); err != nil {
			return 0, err
		} else if !more {
			return 0, io.EOF
		}
		field, value, _ := bytes.Cut(d.lines.Bytes(), []byte(":"))
		value = bytes.TrimSpace(value)
		if string(field) != "data" || len(value) == 0 {
			continue
		}
		d.pending.WriteString("data: ")
		// The library drops a chunk that starts with exactly {"error":, even
		// when that error is null. A space gets it through.
		if rest, ok := bytes.CutPrefix(value, []byte("{")); ok {
			d.pending.WriteString("{ ")
			value = rest
		}
		d.pending.Write(value)
		d.pending.WriteByte('\n')
	}
	return d.pending.Read(p)
}
