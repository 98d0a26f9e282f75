package text

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the valid word that is closest to word, the earliest on a
// tie, or "" if there are none. After one slip, the closest is a word that it begins.
func Nearest(word string, valid []string) string {
	best, _ := nearest(word, valid)
	return best
}

// Guess is Nearest, but "" unless word looks like a slip for it.
func Guess(word string, valid []string) string {
	if best, slips := nearest(word, valid); slips <= float64(max(len(word)/3, 1))+0.5 {
		return best
	}
	return ""
}

func nearest(word string, valid []string) (best string, least float64) {
	const longest = 64 // distance is quadratic, and nobody mistypes more than this
	word = strings.ToLower(word[:min(len(word), longest)])
	for _, candidate := range valid {
		other := strings.ToLower(candidate[:min(len(candidate), longest)])
		d := float64(levenshtein.ComputeDistance(word, other))
		if d == 2 && sameLetters(word, other) { // two letters that changed places are one slip
			d = 1
		} else if len(word) >= 3 && strings.HasPrefix(other, word) {
			d = min(d, 1.5)
		}
		if best == "" || d < least {
			best, least = candidate, d
		}
	}
	return best, least
}

func sameLetters(a, b string) bool {
	x, y := []byte(a), []byte(b)
	slices.Sort(x)
	slices.Sort(y)
	return slices.Equal(x, y)
}

// Count returns "1 node", "2 nodes" and so on.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// ShortDigest returns the first 12 digits of a digest, which name it well enough for people.
func ShortDigest(digest string) string {
	digits := strings.TrimPrefix(digest, "sha256:")
	return digits[:min(len(digits), 12)]
}

// ShellWord quotes s, if it needs it, so that a shell reads it as one word.
func ShellWord(s string) string {
	special := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-+=./:@,%", r)
	}
	if s != "" && !strings.ContainsFunc(s, special) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
