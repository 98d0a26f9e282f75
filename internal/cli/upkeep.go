package cli

import "github.com/spf13/cobra"

func (a *app) upkeepCommands() []*cobra.Command {
	return []*cobra.Command{a.initCommand(), a.doctorCommand(), a.auditCommand(), a.trailCommand(), a.pruneCommand(), a.versionCommand()}
}
