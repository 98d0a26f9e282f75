package agent

import (
	"strconv"

	"github.com/b3ubot/b3u/pal"
)

// presets turn off each agent's own sandbox, which cannot start inside b3u's, its
// questions, its downloads and its tools that run at the provider. All of that is in
// arguments and variables, which a repository's own settings cannot override.
func presets() map[string]Agent {
	return map[string]Agent{
		"claude-code": {Command: []string{"claude"}, API: pal.APIAnthropic, install: "install it with: npm install -g @anthropic-ai/claude-code", Settings: claudeCodeSettings},
		"codex":       {Command: []string{"codex"}, API: pal.APIOpenAI, install: "install it with: npm install -g @openai/codex", Settings: codexSettings},
	}
}

func claudeCodeSettings(_, model string) (args, env []string) {
	args = []string{
		"--print", "--model", model, "--dangerously-skip-permissions", "--no-session-persistence", "--strict-mcp-config",
		"--setting-sources", "project", "--settings", `{"sandbox":{"enabled":false},"disableAllHooks":true}`, "--disallowedTools", "WebSearch,WebFetch",
	}
	env = []string{"IS_SANDBOX=1", "DISABLE_AUTOUPDATER=1"}
	for _, feature := range []string{"NONESSENTIAL_TRAFFIC", "OFFICIAL_MARKETPLACE_AUTOINSTALL", "TERMINAL_TITLE", "AUTO_MEMORY", "ATTACHMENTS"} {
		env = append(env, "CLAUDE_CODE_DISABLE_"+feature+"=1")
	}
	return args, env
}

func codexSettings(url, model string) (args, env []string) {
	args = []string{"exec", "--model", model, "--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check", "--ephemeral", "--color", "never"}
	for _, setting := range []string{
		`model_provider="b3u"`,
		`model_providers.b3u={name="b3u",base_url=` + strconv.Quote(url+"/v1") + `,env_key="OPENAI_API_KEY",wire_api="responses"}`,
		`web_search="disabled"`, "check_for_update_on_startup=false", "analytics.enabled=false", "features.plugins=false", "features.apps=false",
	} {
		args = append(args, "--config", setting)
	}
	return append(args, "-"), nil
}
