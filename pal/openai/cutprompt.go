package openai

import (
	"fmt"
	"math/bits"
	"unicode"

	"github.com/b3ubot/b3u/pal"
)

// smallestWindow is the least context that servers run with. A shorter prompt
// has not been cut, whatever is reported.
const smallestWindow = 2048

// checkPromptWasRead notices a server that dropped part of the prompt and
// answered anyway, as Ollama does. Without its tokenizer there are two signs: it
// counted fewer tokens than the text can possibly make, or it counted exactly a
// window's worth for a text that looks longer.
func checkPromptWasRead(req pal.Request, usage pal.Usage) error {
	read, estimate, fewest := usage.TokensIn, req.EstimateTokens(), fewestTokens(req)
	tooFew := fewest >= smallestWindow && read < fewest*9/10
	fullWindow := read >= smallestWindow && bits.OnesCount64(uint64(read)) == 1 && estimate > read*11/10
	if !usage.Known || (!tooFew && !fullWindow) {
		return nil
	}
	return &pal.Error{
		Cause: fmt.Sprintf("the server read only %d tokens of a prompt of about %d, so its reply was dropped", read, max(estimate, fewest)),
		Fix:   "raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH) or send fewer files",
	}
}

// fewestTokens counts words, numbers and line breaks, which tokenizers do not
// merge with one another. Unlike a count of bytes, it is not misled by padding.
func fewestTokens(req pal.Request) (n int64) {
	const other, word, number, lineBreak = 0, 1, 2, 3
	for _, e := range req.Context {
		previous := other
		for _, r := range e.Text {
			class := other
			switch {
			case unicode.IsLetter(r), unicode.IsMark(r), previous == word && (r == '\'' || r == '’'):
				class = word
			case unicode.IsDigit(r):
				class = number
			case r == '\n', previous == lineBreak && unicode.IsSpace(r):
				class = lineBreak
			}
			if class != other && class != previous {
				n++
			}
			previous = class
		}
	}
	return n
}
