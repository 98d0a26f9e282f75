package wire

import (
	"fmt"
	"math/bits"
	"unicode"

	"github.com/b3ubot/b3u/pal"
)

// smallestWindow is the least context that servers run with. A shorter prompt
// has not been cut, whatever is reported.
const smallestWindow = 2048

// checkCount notices a server that dropped part of the prompt and
// answered anyway, as Ollama does. window is its context size, or 0 if unknown.
//
// Without the server's tokenizer there are three signs: it counted fewer tokens
// than the text can make; it counted a whole window; or it counted half a window
// plus the few tokens that it keeps, for a text that could fill a whole one.
func checkCount(req pal.Request, usage pal.Usage, window int64) error {
	read, estimate := usage.TokensIn, req.EstimateTokens()
	fewest, most := tokenRange(req)
	tooFew := (fewest >= smallestWindow || window > 0 && most > window) && read < fewest*9/10
	whole := read >= smallestWindow && bits.OnesCount64(uint64(read)) == 1 && estimate > read*11/10 || window > 0 && read >= window-1 && read <= window
	isHalf := func(n int64) bool { return n == window/2 || n%256 == 0 || n%500 == 0 }
	half := read > smallestWindow/2 && (isHalf(read-2) || isHalf(read-3)) && most > read*18/10
	if !usage.Known || read <= 1 && fewest < smallestWindow || !tooFew && !whole && !half {
		return nil
	}
	return &pal.Error{
		Cause:           fmt.Sprintf("the server read only %d tokens of a longer prompt (about %d), so its reply was dropped", read, max(estimate, (fewest+most)/2)),
		Fix:             "raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH) or send fewer files",
		ContextExceeded: true,
	}
}

// tokenRange bounds the tokens of a request. The fewest are its words, numbers
// and line breaks, which tokenizers do not merge with one another. The most take
// each digit and sign, and four letters, for a token. Padding misleads neither.
func tokenRange(req pal.Request) (fewest, most int64) {
	const other, word, number, lineBreak = 0, 1, 2, 3
	count := func(text string) {
		previous, run := other, 0
		for _, r := range text {
			class := other
			switch {
			case unicode.IsLetter(r), unicode.IsMark(r), previous == word && (r == '\'' || r == '’'):
				class = word
			case unicode.IsDigit(r):
				class = number
			case r == '\n', previous == lineBreak && unicode.IsSpace(r):
				class = lineBreak
			}
			if run++; class != previous {
				run = 0
			}
			if class != other && run == 0 {
				fewest++
			}
			if r > unicode.MaxASCII || class == word && run%4 == 0 || class == lineBreak && run < 2 || class != word && !unicode.IsSpace(r) {
				most++
			}
			previous = class
		}
	}
	for _, e := range req.Context {
		count(e.Text)
	}
	for _, turn := range req.Turns {
		count(string(turn.Text + "\n" + turn.Note))
		for _, result := range turn.Results {
			count(string(result.Text))
		}
	}
	return fewest, most
}
