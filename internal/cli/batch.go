package cli

import "github.com/spf13/cobra"

func (a *app) batchCommands() []*cobra.Command { return nil }
