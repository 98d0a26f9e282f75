package nodes

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/scheduler"
)

// What a gate asks about is its subject, a proposal or a question, together with the
// values that the work below it goes by. With no values, the content that is approved
// is the subject's own digest.

// coversKey is the evidence that lists the outputs among those values, as NODE.out.NAME.
const coversKey = "covers"

// coversNote marks a gate whose question was put with its values in mind. The first
// release left them out, and what it asked keeps its digest and its ticket.
func coversNote(gate *dag.Node) string { return scheduler.NodeNote(gate, coversKey) }

// askWithValues makes an attempt of a gate, which itself deals only in subjects.
func askWithValues(x *executor, t *scheduler.Task, attempt func(*scheduler.Task) scheduler.Result) scheduler.Result {
	var covers string
	released := t.Prior.Get("asks") != "" && t.Prior.Get(coversKey) == "" && t.Note(coversNote(t.Node)) == ""
	if !released {
		covers = outputsToCover(x, t.State, t.Node)
	}
	values := valuesOf(t.State, t.Node, covers)
	inner := *t
	if d := t.Decision; d != nil {
		translated := *d
		translated.Content = x.wirings.of(t.Graph).subject(t.State, t.Node, values, d.Content)
		inner.Decision = &translated
	}
	result := attempt(&inner)
	if result.Err != nil || result.Skip != "" || result.Rewind != nil {
		return result
	}
	result.Evidence = append(result.Evidence, fields(coversKey, covers)...)
	if w := result.Wait; w != nil {
		contents := make([]string, len(w.Contents))
		for i, subject := range w.Contents {
			contents[i] = values.content(subject)
		}
		if w.Contents = contents; !released {
			result.Notes = map[string]string{coversNote(t.Node): "values"}
		}
	}
	return result
}

// outputsToCover lists the outputs of a gate's direct predecessors, and those that nodes
// below it read from above it. A service's are new with every start, and are left out.
func outputsToCover(x *executor, s *scheduler.State, gate *dag.Node) string {
	var names []string
	add := func(in input) {
		if !isService(in.from.Node) && s.Graph.IsAncestor(in.from.Node, gate) {
			names = append(names, in.from.ID+"."+in.Key)
		}
	}
	for _, pred := range gate.Preds {
		for _, in := range outputsOf(s, source{Node: pred}) {
			add(in)
		}
	}
	var anyOutput bool
	for above := range s.Graph.Upstream(gate) {
		if anyOutput = len(outputsOf(s, source{Node: above})) > 0; anyOutput {
			break
		}
	}
	if !anyOutput {
		return ""
	}
	for _, n := range s.Graph.Descendants(gate)[1:] {
		if portsOf(n).command {
			for _, in := range x.wirings.of(s.Graph).inputsOf(s, n, mentions(n, x.files)) {
				add(in)
			}
		}
		for _, list := range n.List("lists") {
			if id, key, _ := strings.Cut(list, "."); s.Graph.Compiled != "" && s.Graph.Node(id) != nil {
				add(input{source{Node: s.Graph.Node(id)}, dagmodel.Field{Key: key}})
			}
		}
		for _, c := range n.When.Comparisons() {
			if c.Node != nil && strings.HasPrefix(c.Key, outputPrefix) {
				add(input{source{Node: c.Node}, dagmodel.Field{Key: c.Key}})
			}
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

// values are a gate's parameters and the outputs that it covers, as stored.
type values []value

type value struct {
	name string
	dagmodel.Field
}

func valuesOf(s *scheduler.State, gate *dag.Node, covers string) (all values) {
	for _, pair := range slices.Sorted(slices.Values(gate.Variables())) {
		name, given, _ := strings.Cut(pair, "=")
		all = append(all, value{name, dagmodel.Field{Value: given}})
	}
	for name := range strings.FieldsSeq(covers) {
		id, key, _ := strings.Cut(name, ".")
		v := value{name, dagmodel.Field{Key: key}}
		if from := s.Graph.Node(id); from != nil {
			v.Value = s.Evidence(from).Get(key)
		}
		all = append(all, v)
	}
	return all
}

// coveredBy returns the values of the question that a gate's evidence holds.
func coveredBy(s *scheduler.State, gate *dag.Node) values {
	return valuesOf(s, gate, s.Evidence(gate).Get(coversKey))
}

// content is the digest of a subject together with the values.
func (vs values) content(subject string) string {
	if len(vs) == 0 {
		return subject
	}
	all := []byte(subject)
	for _, v := range vs {
		all = fmt.Appendf(all, "\n%s=%q", v.name, v.Value)
	}
	return evidence.Sum(all)
}

// subject returns the one of a gate's subjects that content stands for, or "".
func (w *wiring) subject(s *scheduler.State, gate *dag.Node, vs values, content string) string {
	if len(vs) == 0 {
		return content
	}
	if vs.content(plainQuestion(gate)) == content {
		return plainQuestion(gate)
	}
	for _, source := range w.sources[gate] {
		if digest := s.Evidence(source).Get("proposal"); vs.content(digest) == content {
			return digest
		}
	}
	return ""
}

// QuestionDigest returns the digest under which a gate asks about a proposal. It differs from
// the proposal's own where the question covers values too.
func (r *Reader) QuestionDigest(gate *dag.Node, proposal string) string {
	return coveredBy(r.state, gate).content(proposal)
}

// show puts each value on a line of its own below a question.
func (vs values) show(s store, question string) (string, error) {
	for _, v := range vs {
		shown, err := s.stored(v.Field)
		if err != nil {
			return "", fmt.Errorf("the value of %s cannot be read from .b3u (%w); reset its node to have it rebuilt", v.name, err)
		}
		if shown == "" || shown != strings.TrimSpace(shown) || shown[0] == '"' || shown != text.VisibleLine(shown) {
			shown = strconv.Quote(shown)
		}
		question += "\n  " + v.name + " = " + shown
	}
	return strings.TrimPrefix(question, "\n"), nil
}
