package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/b3ubot/b3u/internal/app/config"
	"github.com/b3ubot/b3u/internal/app/providers"
	"github.com/b3ubot/b3u/internal/ui/console"
)

// providerSetup is what init did about a provider.
type providerSetup struct {
	Offers   []providers.Offer `json:"offers,omitempty"`
	Provider string            `json:"provider,omitempty"`  // the chosen one
	UserFile string            `json:"user_file,omitempty"` // set if it was written
}

// setUpProvider looks at the machine only when no provider is chosen and somebody
// can say yes.
func (a *app) setUpProvider(ctx context.Context, root string, f initFlags) (s providerSetup, err error) {
	agreed := f.yes || f.provider != ""
	cfg, err := config.Load(config.Options{UserFile: a.ConfigFile, Workspace: root})
	switch {
	case err != nil && agreed:
		return s, err
	case err != nil:
		return s, nil //nolint:nilerr // the files are written all the same, and doctor reports it
	case cfg.Provider != "" && f.provider != "" && !strings.EqualFold(cfg.Provider, f.provider):
		return s, fmt.Errorf("provider %s is chosen already; change the key `provider` yourself, or pass --provider to the command that should use another", cfg.Provider)
	case cfg.Provider != "" || !agreed && (!a.Interactive || a.JSON):
		return providerSetup{Provider: cfg.Provider}, nil
	}
	s.Offers = providers.Offers(ctx, cfg)
	chosen := slices.IndexFunc(s.Offers, func(o providers.Offer) bool { return f.provider == "" || strings.EqualFold(o.Name, f.provider) })
	if chosen < 0 && f.provider != "" {
		return s, fmt.Errorf("nothing on this machine points to a provider %q; start its server or export its key, or run `%s` at a terminal to see what there is", f.provider, a.Command("init"))
	}
	if chosen < 0 {
		a.Err.Printf("%s: no Ollama or llama.cpp server, no API key in the environment, and no Claude Code\n", console.Yellow("found no provider"))
		a.Err.Printf("With `--provider human` you carry the prompt to any chat yourself, and paste the reply.\nTo define a provider, see docs/providers.md in b3u's archive or repository.\n")
	} else if !agreed {
		chosen, err = a.chooseOffer(ctx, s.Offers, cfg.UserFile)
	}
	if err != nil || chosen < 0 {
		return s, err
	}
	offer := s.Offers[chosen]
	if err := config.AddProvider(cfg.UserFile, offer.Name, offer.Entry); err != nil {
		return s, err
	}
	if s.Provider, s.UserFile = offer.Name, cfg.UserFile; !a.JSON {
		a.Out.Printf("%s   provider %s to %s (%s)\n", console.Green("added"), offer.Name, cfg.UserFile, offer.Found)
	}
	return s, nil
}

// chooseOffer returns -1 for none.
func (a *app) chooseOffer(ctx context.Context, offers []providers.Offer, userFile string) (int, error) {
	a.Forget()
	a.Err.Printf("\n%s\n", console.Bold("No provider is chosen. This machine has:"))
	for i, o := range offers {
		if a.Err.Printf("  %d  %s\n", i+1, o.Found); len(o.Entry) > 0 {
			a.Err.Printf("     %s\n", console.Dim(config.FormatEntry(o.Name, o.Entry)))
		}
	}
	a.Err.Printf("The one that you choose goes in %s, and is sent your code when you ask for a change.\n", config.DescribeUserFile(userFile))
	prompt := "Use it? [y/n] "
	if len(offers) > 1 {
		prompt = fmt.Sprintf("Use which? [1-%d, y for 1, n for none] ", len(offers))
	}
	for {
		line, err := a.ReadLine(ctx, prompt)
		number, _ := strconv.Atoi(line)
		switch line = strings.ToLower(line); {
		case errors.Is(err, io.EOF), err == nil && (line == "n" || line == "no" || line == ""):
			return -1, nil
		case err != nil:
			return -1, err
		case line == "y" || line == "yes":
			return 0, nil
		case number >= 1 && number <= len(offers):
			return number - 1, nil
		}
	}
}
