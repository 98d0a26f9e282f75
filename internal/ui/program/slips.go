package program

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/b3ubot/b3u/internal/sys/text"
)

// flagError adds to err the flag that may have been meant.
func flagError(cmd *cobra.Command, err error) error {
	if unknown, is := errors.AsType[*pflag.NotExistError](err); is {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				names = append(names, f.Name)
			}
		})
		typed := unknown.GetSpecifiedName()
		if letters := unknown.GetSpecifiedShortnames(); letters != "" { // as in -dry-run
			typed = letters
		}
		if guess := text.Guess(typed, names); guess != "" && len(typed) > 1 {
			return fmt.Errorf("%w; did you mean --%s? See `%s --help`", err, guess, cmd.CommandPath())
		}
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// mistypedCommand returns an error if the first argument of cmd, which has failed, looks like
// a slip for one of its commands. Cobra sees to that only at the top.
func (p *Program) mistypedCommand(cmd *cobra.Command) error {
	typed := cmd.Flags().Arg(0)
	if !cmd.HasParent() || typed == "" || strings.ContainsAny(typed, "./") {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	guess := text.Guess(typed, names)
	if _, err := os.Stat(filepath.Join(p.Dir, typed)); guess == "" || guess == typed || err == nil {
		return nil
	}
	return fmt.Errorf("there is no command %q; did you mean `%s %s`?", typed, cmd.CommandPath(), guess)
}
