package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/compile/step"
	"github.com/b3ubot/b3u/internal/library/conversation"
	"github.com/b3ubot/b3u/internal/repo/proposal"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/pal"
)

// conversationsDir holds the turns of moves that have not ended, from the workspace's root.
const conversationsDir = ".b3u/conversations"

// consultant is the provider of one move, within the configured budget.
type consultant struct {
	workspace *setup.Workspace
	client    *pal.Client
	origin    pal.Origin
}

// newConsultant refuses a provider that cannot be used. It sends nothing.
func newConsultant(w *setup.Workspace, file string, move step.Move) (*consultant, error) {
	client, err := w.Client("")
	if err != nil {
		return nil, err
	}
	return &consultant{w, client, pal.Origin{Workspace: w.Root, Graph: file, Node: string(move)}}, client.CheckLimit(w.Options().Limit)
}

// question is what a move asks.
type question struct {
	// task is the person's words, or the plan's. The same task resumes after a crash.
	task string
	// files, if set, says what the model is shown of the workspace.
	files *tools.ProbeRequest
	// entries puts the request together. Its probe is nil if files is.
	entries func(*tools.Probe) []pal.Entry
}

// consult talks to the provider until accept takes a reply. What accept finds wrong with
// one goes back to the provider, once.
func consult[T any](ctx context.Context, c *consultant, surface *tools.Surface, q question, accept func(reply string) (T, error)) (accepted T, err error) {
	if _, err := surface.Files.StateDir(); err != nil {
		return accepted, err
	}
	name := text.ShortDigest(evidence.Sum(fmt.Appendf(nil, "%q %q", c.origin, q.task)))
	journal, err := conversation.OpenFile(filepath.Join(c.workspace.Root, conversationsDir, name))
	if err != nil {
		return accepted, err
	}
	journal.Observe = func(fact map[string]string) { c.workspace.Observe(c.origin.Node, fact) }
	meter := pal.NewMeter(c.workspace.Options().Limit)
	meter.Add(journal.Log().Spent())

	talk := conversation.Conversation{Client: c.client, Meters: []*pal.Meter{meter}, Log: journal.Log()}
	_, err = talk.Run(ctx, c.compose(ctx, surface, q), func(a conversation.Answer) (fault error) {
		if accepted, fault = accept(a.Text); fault != nil {
			// Not wrapped: its line numbers belong to the reply, and to no file.
			return &proposal.InvalidError{Reason: fault.Error()}
		}
		return nil
	})
	_, unanswered := errors.AsType[conversation.CallError](err)
	return accepted, failed(errors.Join(err, journal.Close(unanswered || ctx.Err() != nil)))
}

func (c *consultant) compose(ctx context.Context, surface *tools.Surface, q question) conversation.Compose {
	return func(original bool) (p conversation.Prompt, err error) {
		cfg := c.workspace.Config
		var probes []*tools.Probe
		var probe *tools.Probe
		if q.files != nil {
			wanted := *q.files
			wanted.Original, wanted.Search = original, cfg.Explore && len(wanted.Files) == 0
			wanted.Conventions, wanted.MaxFiles, wanted.MaxChars = true, max(wanted.MaxFiles, cfg.MaxFiles), cfg.MaxChars
			if probe, err = surface.Probe(ctx, wanted); err != nil {
				return p, err
			}
			probes = append(probes, probe)
		}
		p.Request = pal.Request{Context: q.entries(probe), Origin: c.origin}
		if !original {
			p.Explorer = conversation.NewExplorer(surface, q.task, probes, cfg.Explore)
			p.Explorer.Scope.MaxChars = cfg.MaxChars
		}
		return p, nil
	}
}

func user(s string) pal.Entry   { return pal.Entry{Role: pal.User, Text: s} }
func system(s string) pal.Entry { return pal.Entry{Role: pal.System, Text: s} }
