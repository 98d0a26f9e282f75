package doctor

import (
	"maps"
	"slices"
	"strings"

	"github.com/b3ubot/b3u/internal/app/config"
	"github.com/b3ubot/b3u/internal/library/agent"
)

// agents checks the chosen agent and those that the user defined, without running any.
func agents(cfg *config.Config) (findings []Finding) {
	names := slices.Sorted(maps.Keys(cfg.Agents))
	if cfg.Agent != "" && !slices.Contains(names, cfg.Agent) {
		names = append(names, cfg.Agent)
	}
	for _, name := range names {
		f := Finding{Check: "agent " + name, Status: OK}
		a, err := agent.Find(name, cfg.Agents)
		if err == nil {
			f.Detail, err = a.Program()
		}
		if err != nil {
			f.Detail, f.Fix, _ = strings.Cut(err.Error(), "; ")
			if f.Status = Warn; name == cfg.Agent {
				f.Status = Fail
			}
		}
		findings = append(findings, f)
	}
	return findings
}
