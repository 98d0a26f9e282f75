// Package prompt names a request in an adapter's messages.
package prompt

import (
	"fmt"
	"strings"

	"github.com/b3ubot/b3u/pal"
)

// Subject is the first line of the first entry, cut short.
func Subject(req pal.Request) string {
	if len(req.Context) == 0 {
		return ""
	}
	line, _, _ := strings.Cut(strings.TrimSpace(req.Context[0].Text), "\n")
	return fmt.Sprintf("%.120s", strings.TrimSpace(line))
}
