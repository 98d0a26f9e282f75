package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/b3ubot/b3u/internal/batch"
	"github.com/b3ubot/b3u/internal/batch/batchui"
	"github.com/b3ubot/b3u/internal/config"
	"github.com/b3ubot/b3u/internal/console"
	"github.com/b3ubot/b3u/internal/engine"
	"github.com/b3ubot/b3u/internal/metrics"
	"github.com/b3ubot/b3u/internal/web"
)

func (a *app) serveCommands() []*cobra.Command {
	var (
		list batchui.ListFlag
		addr string
		o    web.Options
	)
	cmd := &cobra.Command{
		Use:   "serve [DIR…]",
		Short: "Show runs and reviews in a browser, and serve /metrics",
		Long: `Serve a web page of the workspaces' runs, graphs, logs and reviews, until
interrupted. With no DIR or list, it serves the current workspace. It runs
nothing, and writes nothing but the decisions made on the page.

Open the address that it prints: without that token, only /metrics and /healthz
answer.`,
		Example: `  b3u serve
  b3u serve ~/src/* --addr 127.0.0.1:9000
  b3u serve --workspaces repos.txt --read-only`,
		RunE: func(cmd *cobra.Command, dirs []string) (err error) {
			if o.Workspaces, err = a.servedWorkspaces(&list, dirs); err != nil {
				return err
			}
			return a.serve(cmd.Context(), addr, o)
		},
	}
	list.Register(cmd.Flags())
	cmd.Flags().StringVar(&addr, "addr", "127.0.0.1:8338", "listen on `HOST:PORT`; port 0 takes a free one")
	cmd.Flags().BoolVar(&o.ReadOnly, "read-only", false, "refuse decisions from the page")
	cmd.Flags().StringSliceVar(&o.Hosts, "allow-host", nil, "also answer to this host `NAME`, such as a proxy's")
	return []*cobra.Command{cmd}
}

// servedWorkspaces gives a missing workspace a Root too, so that it shows as damaged.
func (a *app) servedWorkspaces(list *batchui.ListFlag, dirs []string) ([]batch.Workspace, error) {
	base, err := a.root()
	if err != nil {
		return nil, err
	}
	if len(dirs) == 0 && list.File == "" {
		return []batch.Workspace{{Path: a.dir, Root: base}}, nil
	}
	all, err := list.List(base, dirs, a.In)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(all, func(w batch.Workspace) bool { return w.Problem == "" }) {
		return nil, fmt.Errorf("%s: %s, so there is nothing to serve; name a folder that exists", all[0].Path, all[0].Problem)
	}
	for i, w := range all {
		if w.Problem == "" {
			continue
		}
		a.Err.Printf("%s %s: %s\n", console.Yellow("warning:"), w.Path, w.Problem)
		if all[i].Root = filepath.Clean(w.Path); !filepath.IsAbs(w.Path) {
			all[i].Root = filepath.Join(base, w.Path)
		}
	}
	return all, nil
}

func (a *app) serve(parent context.Context, addr string, o web.Options) error {
	home, err := config.Home()
	if err == nil && a.configFile != "" {
		o.ConfigFile, err = filepath.Abs(a.configFile)
	}
	if err != nil {
		return err
	}
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return fmt.Errorf("--addr %q is not HOST:PORT, so nothing is served; give one such as 127.0.0.1:8338", addr)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return fmt.Errorf("nothing is served (%w); choose another --addr, such as 127.0.0.1:0 for a free port", err)
	}
	defer listener.Close()

	roots := make([]string, len(o.Workspaces))
	for i, w := range o.Workspaces {
		roots[i] = w.Root
	}
	o.Metrics = metrics.Journals(func() []string { return roots }, func(err error) {
		a.Log(a.Err.Sprintf("%s %s\n", console.Yellow("warning:"), err))
	})
	o.Addr, o.Hosts, o.Egress = listener.Addr().(*net.TCPAddr), append(o.Hosts, host), filepath.Join(home, engine.EgressTrail)
	server := web.New(o)

	ctx, stop := a.interruptible(parent)
	defer stop()
	if !o.Addr.IP.IsLoopback() {
		a.Err.Printf("%s other machines can reach this address, and nothing on it is encrypted; an SSH tunnel to loopback is safer\n", console.Yellow("warning:"))
	}
	about := map[string]any{"url": server.URL(), "addr": o.Addr.String(), "workspaces": len(roots), "read_only": o.ReadOnly}
	if err := a.result(about, "Serving %s at %s", console.Count(len(roots), "workspace"), server.URL()); err != nil {
		return err
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return exitError{exitFailed, err}
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(parent, time.Second) // for a decision on its way
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
