package text_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/b3ubot/b3u/dagmodel"
	"github.com/b3ubot/b3u/internal/sys/text"
)

func TestUnexpanded(t *testing.T) {
	for line, word := range map[string]string{
		`rm -f *.o`: "*.o", `gcc $WARN a.c`: "$WARN", `gcc -I${DIR}/x`: "-I${DIR}/x", `rm 'a b'/* c`: "a b/*", `sh check.sh *.c`: "*.c",
		`python3 -c pass $A`: "$A", `make $GOAL`: "$GOAL", "rm \\\n  a \\\n  *.o\n": "*.o", `x '*' $'\'' $B`: "$B",
		`find . -name '*.o'`: "", `find . -name "*.o"`: "", `rm \*`: "", `grep a$ $1 $'*'`: "", `awk '{print $NF}'`: "", `a`: "", `x \$A`: "",
		`bash -c ls\ *`: "", `env A=1 /bin/sh -ec $CMD`: "", `ssh host ls *`: "", `make FILES=*.c`: "",
	} {
		argv, err := dagmodel.Key{Value: line}.Argv()
		if got := text.Unexpanded(line, argv); err != nil || (got == "") != (word == "") || word != "" && !strings.Contains(got, strconv.Quote(word)) {
			t.Errorf("%s: got %q, %v; want a warning of %q", line, got, err, word)
		}
	}
}

// The advice must work: once its words are quoted, no line draws the warning.
func FuzzUnexpanded(f *testing.F) {
	f.Add("x '*' $'\\'' \\\n ${B}/*.o")
	f.Fuzz(func(t *testing.T, line string) {
		argv, err := dagmodel.Key{Value: line}.Argv()
		if err != nil || text.Unexpanded(line, argv) == "" {
			return
		}
		quoted := make([]string, len(argv))
		for i, word := range argv {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		if warning := text.Unexpanded(strings.Join(quoted, " "), argv); warning != "" {
			t.Errorf("%q, quoted, still gives: %s", line, warning)
		}
	})
}
