package fleetcli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/app/batch/roster"
	"github.com/b3ubot/b3u/internal/app/fleet"
	"github.com/b3ubot/b3u/internal/app/setup"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/internal/ui/console"
	"github.com/b3ubot/b3u/internal/ui/exit"
	"github.com/b3ubot/b3u/internal/ui/program"
)

func (a *app) workerCommand() *cobra.Command {
	var (
		o                        fleet.WorkerOptions
		metricsAddr, metricsFile string
		metricsLabels            []string
	)
	cmd := &cobra.Command{
		Use:   "worker --root DIR",
		Short: "Run the workspaces under a folder for a task queue",
		Long: `Run batches' workspaces that lie under --root, and refuse any other. Providers,
keys and policy come from this worker's own configuration. All workers of one task
queue need the same --root, on storage that they share.

SIGTERM or Ctrl-C drains: the worker takes no more, lets what it runs end, and
exits 0. After --drain, or at a second signal, it stops its runs and hands them back.`,
		Example: `  b3u-fleet worker --temporal temporal.internal:7233 --root /srv/repos -p 16 --metrics-addr :9464`,
		Args:    program.Takes(0, 0),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Root, "root", "", "run only workspaces under `DIR`")
	flags.IntVarP(&o.Parallel, "parallel", "p", max(runtime.GOMAXPROCS(0), 4), "run `N` workspaces at once")
	flags.DurationVar(&o.Drain, "drain", 10*time.Minute, "when told to stop, let running workspaces go on for this `TIME`")
	flags.StringVar(&metricsAddr, "metrics-addr", "", "serve Prometheus metrics at `HOST:PORT`")
	flags.StringVar(&metricsFile, "metrics-file", "", "write Prometheus metrics to `FILE`, for node_exporter's textfile collector")
	flags.StringArrayVar(&metricsLabels, "metrics-label", nil, "add the label `NAME=VALUE` to every series; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		switch {
		case o.Root == "":
			return errors.New("a worker needs --root DIR, the folder that its workspaces lie under")
		case o.Parallel < 1:
			return fmt.Errorf("-p is %d; give 1 or more", o.Parallel)
		case o.Drain < 0:
			return fmt.Errorf("--drain is %s; give 0s or more", o.Drain)
		}
		o.Root = roster.Locate(a.Dir, o.Root)
		ctx, hurry, kill := stopInStages(cmd.Context(), a.Console)
		if o.User, err = setup.Load(setup.Options{ConfigFile: a.ConfigFile, Kill: kill, Observe: a.LogFact}); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, o.User.Close()) }()
		if o.Metrics, err = a.StartMetrics(metricsAddr, metricsFile, metricsLabels); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, o.Metrics.Close()) }()
		o.Hurry, o.Log = hurry, a.logger(slog.LevelInfo)
		client, err := a.connection.Dial(ctx, a.logger(slog.LevelWarn))
		if err != nil {
			return err
		}
		defer client.Close()
		if err := client.Work(ctx, o); err != nil {
			return err
		}
		return a.Result(map[string]string{"status": "drained"}, "drained")
	}
	return cmd
}

func (a *app) logger(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if a.JSON {
		return slog.New(slog.NewJSONHandler(text.VisibleJSONWriter(a.Err), options))
	}
	return slog.New(slog.NewTextHandler(a.Err, options))
}

// stopInStages ends ctx at the first signal, closes hurry at the second and kill
// at the third, or once its log is blocked. Then the process ends.
func stopInStages(parent context.Context, c *console.Console) (ctx context.Context, hurry, kill chan struct{}) {
	ctx, drain := context.WithCancel(parent)
	hurry, kill = make(chan struct{}), make(chan struct{})
	signals := make(chan os.Signal, 3)
	exit.Notify(signals)
	go func() {
		first := <-signals
		drain()
		<-signals
		close(hurry)
		select {
		case <-signals:
		case <-exit.Stalled(c):
		}
		close(kill)
		signal.Stop(signals)
		exit.Force(c, first)
	}()
	return ctx, hurry, kill
}
