package cli

import "github.com/spf13/cobra"

// AddRunFlags gives a command of another program the flags of `b3u execute`.
func AddRunFlags(cmd *cobra.Command) { new(runFlags).register(cmd) }

// Version returns the version of this build.
func Version() string { return version() }
